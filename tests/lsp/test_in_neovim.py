"""`hwadmit lsp` behind a real client."""

import pytest

from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.editor import in_neovim
from tools.harness.programs import ROOT

pytestmark = pytest.mark.process

CONFIG = m.text(m.mig_config_map())
SLIP = """replace("- devices: [1]", " - devices: [1]")"""


def edit(repository, steps):
    return in_neovim(repository.root, steps, repository.programs)


@pytest.mark.parametrize("saved_as", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")], ids=["plain", "BOM and CRLF"])
def test_a_slip_is_marked_as_it_is_typed_and_a_code_action_mends_it(repository, saved_as):
    repository.write({"mig config é.yaml": saved_as})
    steps = f"""
        open("mig config é.yaml")
        local before = marks()
        {SLIP}
        local slipped, message = marks(), vim.diagnostic.get(0)[1].message
        act("quickfix")
        return {{before, slipped, message, marks(), text()}}"""
    before, slipped, message, after, text = edit(repository, steps)
    assert (before, slipped, after, text) == ([], [["mig-yaml-indent", "- devices"]], [], CONFIG)
    assert "1 column too far right\nhelp: remove 1 space" in message
    assert (repository.root / "mig config é.yaml").read_bytes() == saved_as.encode()


def test_one_action_mends_every_slip_of_a_file_that_is_not_saved_yet(repository):
    second = m.text(m.mig_config_map(name="second"))
    slipped = "---\n".join(each.replace("- devices: [1]", " - devices: [1]") for each in (CONFIG, second))
    steps = f"""
        open("new.yaml")
        vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.split([==[{slipped.rstrip()}]==], "\\n"))
        judged()
        local before = #marks()
        vim.cmd("1")
        act("source.fixAll")
        return {{before, text()}}"""
    assert edit(repository, steps) == [2, f"{CONFIG}---\n{second}"]


def test_a_mark_and_its_respelling_are_in_place_after_wide_characters(repository):
    container = '{name: app, args: ["é😀"], resources: {limits: {nvidia.com/gpus: 1}}}'
    pod = f"# 😀\napiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers: [{container}]\n"
    repository.write({"pod.yaml": pod})
    steps = 'open("pod.yaml"); local before = marks(); go("gpus"); act("quickfix"); return {before, marks(), text()}'
    before, after, text = edit(repository, steps)
    assert (before, after) == ([["gpu-resource-name", "nvidia.com/gpus"]], [])
    assert container.replace("gpus", "gpu") in text


def test_other_files_count_as_on_disk_and_then_as_in_the_editor(repository):
    repository.write(
        {"a/policy.yaml": m.policy(mig="layouts"), "b/mig.yaml": CONFIG, "c/node.yaml": m.node(mig_config="split")}
    )
    steps = """
        open("c/node.yaml")
        local node, seen = vim.api.nvim_get_current_buf(), {marks()}
        replace("split", "splat")
        table.insert(seen, marks())
        open("b/mig.yaml")
        replace("split", "splat")
        await(function() return #marks(node) == 0 end)
        vim.cmd("bwipeout!")
        await(function() return #marks(node) == 1 end)
        return seen"""
    assert edit(repository, steps) == [[], [["mig-config-missing", "nvidia.com/mig.config"]]]


def test_what_only_rendering_shows_comes_after_a_pause(repository):
    pod = m.gpu_pod(own={"resources": {"limits": {m.GPU: 1}, "requests": {m.GPU: 1}}})
    kustomization = {"resources": ["pod.yaml"], "patches": [{"path": "patch.yaml"}]}
    repository.write({"kustomization.yaml": kustomization, "pod.yaml": pod, "patch.yaml": m.gpu_pod()})
    steps = """
        open("patch.yaml")
        replace("gpu: 1", "gpu: 2")
        await(function() return #marks() > 0 end)
        return marks()"""
    assert edit(repository.install("kustomize"), steps) == [["resource-request-limit", m.GPU]]


def test_bad_settings_are_shown_and_saving_good_ones_takes_effect(repository):
    repository.write(
        {".hwadmit.yaml": "rules: {gpu-resource-nam: audit}\n", "pod.yaml": m.gpu_pod({"nvidia.com/gpus": 1})}
    )
    steps = """
        open("pod.yaml")
        local pod, before = vim.api.nvim_get_current_buf(), marks()
        open(".hwadmit.yaml")
        replace("-nam", "-name")
        vim.cmd.write()
        await(function() return marks(pod)[1][1] == "gpu-resource-name" end)
        return {before[1][1], vim.diagnostic.severity[vim.diagnostic.get(pod)[1].severity]}"""
    message, severity = edit(repository, steps)
    assert message.startswith("not checked: there is no rule `gpu-resource-nam`") and severity == "INFO"


def test_completion_and_hover_go_by_the_node_in_another_file(repository):
    node = m.node(product="NVIDIA-H100-80GB-HBM3", mig_config="split")
    repository.write({"mig.yaml": CONFIG.replace("20gb", "40gb").replace("5gb", "10gb"), "node.yaml": node})
    steps = """
        open("mig.yaml")
        go("3g.40gb")
        local hover = ask("textDocument/hover").contents.value
        replace('"1g.10gb": 2', '"2g')
        go("2g")
        local items = ask("textDocument/completion")
        local chosen = vim.iter(items):find(function(each) return each.label == "2g.20gb" end)
        vim.lsp.util.apply_text_edits({chosen.textEdit}, vim.api.nvim_get_current_buf(), "utf-16")
        judged()
        go("kind")
        return {hover, chosen, text(), marks(), ask("textDocument/hover") or "none", ask("textDocument/completion")}"""
    hover, chosen, text, marks, *elsewhere = edit(repository, steps)
    assert "|                  3g.40gb                  | 1g.10gb  | 1g.10gb  |" in hover
    assert "`nvidia.com/mig-3g.40gb`" in hover and "a100" not in hover
    assert (chosen["detail"], chosen["filterText"]) == ("room for 2 on h100-80gb", '"2g.20gb')
    assert ' "2g.20gb": 1\n' in text and marks == [] and elsewhere == ["none", []]


def test_a_file_outside_any_repository_is_judged_alone(tmp_path):
    (tmp_path / "loose").mkdir()
    (tmp_path / "loose/a.yaml").write_bytes((ROOT / "manifests/examples/bad/mig-indent.yaml").read_bytes())
    assert in_neovim(tmp_path / "loose", 'open("a.yaml"); return marks()') == [["mig-yaml-indent", "- devices"]]


def test_without_the_extra_it_says_what_to_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['pygls'] = None\n")
    result = hwadmit("lsp", text="", PYTHONPATH=str(tmp_path))
    assert result.returncode == 2 and "pip install '.[lsp]'" in result.stderr
