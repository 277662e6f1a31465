from radio_cli.main import main

main()
