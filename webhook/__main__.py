import gc

from webhook.cli import console


def main() -> None:
    console.run(_import_and_run)  # a broken install must not exit 1 either


def _import_and_run() -> None:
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
