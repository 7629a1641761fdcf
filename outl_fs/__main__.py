from outl_fs.cli.main import main

main()
