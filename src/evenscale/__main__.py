from evenscale.cli.main import main

main()
