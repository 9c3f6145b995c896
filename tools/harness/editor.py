"""A headless Neovim, set up as the manual says."""

import json
import os
import re
import subprocess

from tools.harness.command import environment
from tools.harness.programs import HWADMIT, ROOT, program

SET_UP = re.search(r"(?s)```lua\n(.*?)```", (ROOT / "docs/ci.md").read_text())[1]
# A server that is stopped, not killed, has written its coverage.
ENDING = """
for _, client in ipairs(vim.lsp.get_clients()) do client:stop() end
await(function() return #vim.lsp.get_clients({ _uninitialized = true }) == 0 end)
io.stdout:write(vim.json.encode(result))
"""


def in_neovim(folder, steps, path=""):
    """What the Lua `steps` return. `path` is searched for renderers."""
    home = folder.parent / "editor"
    home.mkdir(exist_ok=True)
    helpers = (ROOT / "tools/harness/editor.lua").read_text()
    script = f"vim.cmd('filetype on')\n{SET_UP}{helpers}local result = (function()\n{steps}\nend)()\n{ENDING}"
    (home / "steps.lua").write_text(script)
    own = {f"XDG_{each}_HOME": str(home) for each in ("CONFIG", "DATA", "STATE", "CACHE")}
    variables = environment(PATH=os.pathsep.join([str(HWADMIT.parent), str(path)]), **own)
    command = [program("nvim"), "--headless", "--clean", "-n", "-l", home / "steps.lua"]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=300)
    log = "".join(each.read_text() for each in home.glob("**/lsp.log"))
    assert result.returncode == 0 and "Traceback" not in log, result.stderr + log
    return json.loads(result.stdout)
