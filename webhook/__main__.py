import gc


def main() -> None:
    gc.disable()  # importing makes no garbage, and looking for some slows the start of every `check`
    from webhook.cli import main as command

    gc.freeze()
    gc.enable()
    command.main()


if __name__ == "__main__":
    main()
