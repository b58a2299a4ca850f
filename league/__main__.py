from league.cli.main import main

main()
