from recall.interfaces.cli.main import main

main()
