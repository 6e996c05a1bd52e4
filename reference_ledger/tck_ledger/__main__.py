from tck_ledger.cli import main

main()
