"""Where a policy comes from."""


def is_url(source: str) -> bool:
    return "://" in source
