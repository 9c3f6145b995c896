-- What the tests and the benchmark do in Neovim. The set-up lines of docs/ci.md have run before this.
local published = {}
local show = vim.lsp.handlers["textDocument/publishDiagnostics"]
vim.lsp.handlers["textDocument/publishDiagnostics"] = function(failure, params, context)
  published[params.uri] = params.version
  show(failure, params, context)
end
vim.lsp.config("hwadmit", { flags = { debounce_text_changes = 0 } })

function await(condition)
  assert(vim.wait(60000, condition, 1), "timed out; the marks are " .. vim.inspect(marks()))
end

function judged()
  await(function()
    return published[vim.uri_from_bufnr(0)] == vim.lsp.util.buf_versions[vim.api.nvim_get_current_buf()]
  end)
end

function open(name)
  vim.cmd.edit(vim.fn.fnameescape(name))
  judged()
end

function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, true), "\n") .. "\n"
end

-- Puts the cursor at the first place with this text.
function go(words)
  for number, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local column = line:find(words, 1, true)
    if column then
      vim.api.nvim_win_set_cursor(0, { number, column - 1 })
      return number - 1, column - 1
    end
  end
  error("no line has " .. words)
end

function replace(old, new)
  local row, column = go(old)
  vim.api.nvim_buf_set_text(0, row, column, row, column + #old, vim.split(new, "\n"))
  judged()
end

-- Each as its rule and the text that it marks.
function marks(buffer)
  return vim.tbl_map(function(each)
    local marked = vim.api.nvim_buf_get_text(each.bufnr, each.lnum, each.col, each.end_lnum, each.end_col, {})
    return { each.code or each.message, marked[1] }
  end, vim.diagnostic.get(buffer or 0))
end

function act(kind)
  local before = text()
  vim.lsp.buf.code_action({ context = { only = { kind } }, apply = true })
  await(function() return text() ~= before end)
  judged()
end

function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local answer = client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 60000, 0)
  assert(not answer.err, vim.inspect(answer.err))
  return answer.result
end
