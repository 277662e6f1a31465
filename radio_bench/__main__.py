from radio_bench.cli import main

main()
