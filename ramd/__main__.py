from ramd.cli import main

main()
