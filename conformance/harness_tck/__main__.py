from harness_tck.cli import main

main()
