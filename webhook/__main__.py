import gc


def main() -> None:
    gc.disable()  # importing makes no garbage, and looking for some slows the start of every `check`
    from webhook.cli import main as command

    gc.freeze()
    gc.enable()
    try:
        command.main()
    finally:
        gc.freeze()  # or Python takes apart all that was read, just before the process ends anyway


if __name__ == "__main__":
    main()
