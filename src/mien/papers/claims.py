"""Report notes that compare a paper's claims with the reproduced results."""


def format_claim(claim: str, *, is_supported: bool, evidence: str) -> str:
    """Format a sentence that states whether `claim` holds on this corpus, followed by `evidence`."""
    conclusion = "holds" if is_supported else "does not hold"
    return f"The claim that {claim} {conclusion} here: {evidence}."
