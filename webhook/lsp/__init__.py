"""Serves editors as a language server. It needs the extra `lsp`."""
