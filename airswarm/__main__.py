from airswarm.cli.main import main

main()
