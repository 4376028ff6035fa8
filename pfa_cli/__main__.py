"""``python -m pfa_cli``, which is how torchrun starts the command."""

from pfa_cli.app import main

if __name__ == "__main__":
    main()
