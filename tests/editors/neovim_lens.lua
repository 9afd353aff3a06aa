local dap, user = require("dap"), require("neovim_user")

user.play(function(seen)
  user.wait("a lens", function() return #user.lenses() > 0 end)
  seen.lenses = user.lenses()

  user.go_to("def total")
  seen.stop = user.until_stop(vim.lsp.codelens.run)
  vim.cmd(vim.env.REMOVE_BREAKPOINT)
  seen.failure = user.until_stop(function() vim.cmd("DapContinue") end)
  seen.restart = user.until_stop(function() vim.cmd("DapRestartFrame") end)
  user.until_end(dap.terminate)

  user.go_to("amount)")
  local before = vim.api.nvim_get_current_line()
  vim.lsp.buf.code_action({ apply = true, filter = function(each) return each.title:find(" at%(") end })
  user.wait("the term", function() return vim.api.nvim_get_current_line() ~= before end)
  seen.term = vim.trim(vim.api.nvim_get_current_line())
end)
