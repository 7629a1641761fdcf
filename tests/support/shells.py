"""Words that the shells of Windows would act on."""

PRINT_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"

FOR_BOTH_SHELLS = [
    "plain-word.md",
    r"C:\notes\a.md",
    r"C:\Users\Zoë O'Neil\東京 (1)\a & b; c, d ^ e! #f @g {h}.md",
    r"C:\a b\$HOME costs $5\x$y.md",
    r"\\server\c$\notes $old",
    r"C:\a\%OS% and %PATH%\b.md",
    r"C:\a%20b%20c.md",
    "/topic/[[]draft] $x.md",
    "a,b",
    "@home",
    "-x.y",
    "key=a|b<c>d",
    "costs 5$",
]

FOR_POWERSHELL_ONLY = [
    r"C:\a `code` & echo b.md",
    "C:\\a\u201d; echo b & echo \u201cc.md",
    r"C:\$(echo a) & ${b} $$.md",
    "$HOME & %OS%",
    "a\tb\x1bc",
]
