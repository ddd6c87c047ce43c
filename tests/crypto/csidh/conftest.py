from csidh_support import fastest, library  # noqa: F401
