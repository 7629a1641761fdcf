"""The command line: parse, delegate, render. Only this layer prints or exits."""
