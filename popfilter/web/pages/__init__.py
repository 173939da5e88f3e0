"""One module a page. Each handler takes a PageContext and returns a Response."""
