from tests.repositories.conftest import repository

__all__ = ["repository"]
