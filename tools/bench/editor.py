"""`hwadmit lsp`, as Neovim sees it."""

import statistics

from tools.bench import command, load
from tools.harness import manifests as m
from tools.harness.editor import in_neovim
from tools.harness.programs import HWADMIT

# Every change gives a text that the server has not seen.
TYPING = """
open("mig.yaml")
local times = {}
for round = 1, 21 do
  replace("name: layouts", "name: layouts # " .. round)
  local began = vim.uv.hrtime()
  replace([[OLD]], [[NEW]])
  table.insert(times, (vim.uv.hrtime() - began) / 1e9)
  assert(#marks() == MARKS)
  replace([[NEW]], [[OLD]])
end
return times
"""
CHANGES = {
    "a valid change": ("c20:", "renamed:", 0),
    "a change that makes an indentation error": ("c20:", " c20:", 1),
}


def changes(folder):
    command.compile_package()
    root = folder / "repository"
    (root / ".git").mkdir(parents=True)
    command.write_manifests(root / "apps", 200)
    text = m.text(m.mig_config_map(load.big_config(35)))
    (root / "mig.yaml").write_text(text)
    (root / "policy.yaml").write_text(m.text(m.policy(mig="layouts"), m.node(mig_config="split")))
    for name, (old, new, marks) in CHANGES.items():
        (folder / "alone.yaml").write_text(text.replace(old, new))
        steps = TYPING.replace("OLD", old).replace("NEW", new).replace("MARKS", str(marks))
        rounds = [
            (statistics.median(in_neovim(root, steps)), command.seconds(HWADMIT, "check", folder / "alone.yaml"))
            for _ in range(3)
        ]
        ratio, answer = statistics.median(a / b for a, b in rounds), statistics.median(a for a, _ in rounds)
        measure = f"Answering {name} to a config of {text.count(chr(10))} lines, against `check` of that file alone"
        yield measure, f"{ratio:.3f} ({1000 * answer:.0f} ms)"
