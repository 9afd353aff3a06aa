-- Plays a user: keys go through Neovim's own input, and each wait ends on an event.
local dap = require("dap")
local user = { output = "", stops = 0, notices = {} }
local scenario, awaited

local function resume()
  local ok, problem = coroutine.resume(scenario)
  if not ok then
    io.stderr:write(debug.traceback(scenario, problem), "\n")
    vim.cmd("cquit")
  end
end

local function look()
  vim.schedule(function()
    if awaited and awaited() then
      awaited = nil
      resume()
    end
  end)
end

function user.wait(what, condition)
  io.stderr:write("waiting for ", what, "\n")
  awaited = condition
  look()
  coroutine.yield()
end

function user.repl_lines()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.bo[buffer].filetype == "dap-repl" then
      return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
    end
  end
  return {}
end

function user.go_to(text)
  assert(vim.fn.search("\\V" .. text, "cw") > 0, text)
end

--- Returns the line that nvim-dap has put the cursor on, and the thread's name.
function user.until_stop(action)
  local before = user.stops
  action()
  user.wait("a stop", function() return user.stops > before end)
  local session = dap.session()
  return { vim.trim(vim.api.nvim_get_current_line()), session.threads[session.stopped_thread_id].name }
end

function user.until_end(action)
  action()
  user.wait("the job's end", function() return user.status and not dap.session() end)
  return { user.status, user.output }
end

function user.lenses()
  return vim.tbl_map(function(each)
    return { each.lens.range.start.line + 1, each.lens.command.title }
  end, vim.lsp.codelens.get({ bufnr = 0 }))
end

function user.play(steps)
  local after = dap.listeners.after
  after.scopes.user = function() user.stops = user.stops + 1 end -- the last that a stop asks for
  after.event_exited.user = function(_, body) user.status = body.exitCode end
  after.event_output.user = function(_, body)
    user.output = user.output .. (body.category == "stdout" and body.output or "")
  end
  for _, name in ipairs({ "scopes", "evaluate", "completions", "event_terminated", "setFunctionBreakpoints" }) do
    after[name].look = look
  end
  vim.api.nvim_create_autocmd({ "LspRequest", "DiagnosticChanged", "ModeChanged" }, { callback = look })
  vim.notify = function(text, level)
    if (level or 0) >= vim.log.levels.WARN then table.insert(user.notices, text) end
  end
  scenario = coroutine.create(function()
    local seen = {}
    steps(seen)
    seen.warnings = user.notices
    io.stdout:write(vim.json.encode(seen))
    vim.cmd("qall!")
  end)
  vim.api.nvim_create_autocmd("VimEnter", { callback = function() vim.schedule(resume) end })
end

return user
