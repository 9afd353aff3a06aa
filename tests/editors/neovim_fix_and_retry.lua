local dap, user = require("dap"), require("neovim_user")

local function complete(typed)
  vim.api.nvim_input("i" .. typed .. "<C-x><C-o>")
  user.wait("a completion", function() return vim.fn.complete_info().selected >= 0 end)
  local line = vim.api.nvim_get_current_line()
  vim.api.nvim_input("<C-y><C-u><Esc>")
  user.wait("normal mode", function() return vim.fn.mode() == "n" end)
  return line
end

local function diagnostic() -- nvim-dap shows one of its own
  return vim.iter(vim.diagnostic.get(0)):find(function(each) return each.source == "flowdap" end)
end

user.play(function(seen)
  local source = vim.api.nvim_get_current_win()
  user.go_to("amount = ")
  dap.set_breakpoint('row["id"] == 2')
  seen.breakpoint = user.until_stop(function() vim.cmd("DapContinue") end)

  dap.repl.open()
  dap.repl.execute("row['price']")
  user.wait("the row", function() return vim.list_contains(user.repl_lines(), "'2,50'") end)
  vim.cmd("wincmd j")
  seen.completions = { complete("order.ite"), complete("'é😀' + orde"), complete("%wor") }
  vim.api.nvim_set_current_win(source)

  seen.step = user.until_stop(function() vim.cmd("DapStepOver") end)
  seen.failure = user.until_stop(function() vim.cmd("DapContinue") end)
  user.wait("a diagnostic", diagnostic)
  seen.diagnostic = { diagnostic().lnum + 1, diagnostic().message }

  vim.cmd([[s/float(amount)/float(amount.replace(",", "."))/ | write]])
  dap.clear_breakpoints()
  seen.ending = user.until_end(function() dap.repl.execute("%retry") end)
  user.wait("the counts", function()
    return #user.lenses() == 2 and vim.endswith(user.lenses()[2][2], "(last run)")
  end)
  seen.lenses = user.lenses()
end)
