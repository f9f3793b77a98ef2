from dsh_tui_checkpoints.cli import main

main()
