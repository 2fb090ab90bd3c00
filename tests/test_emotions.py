from mien.emotions import canonicalize_label, parse_emotions


def test_synonyms_and_spelling_variants_have_one_canonical_label():
    variants = ("Angry", " ANGER ", "ang", "Anger.", "\uff41nger")
    assert {canonicalize_label(variant) for variant in variants} == {"anger"}


def test_unknown_label_is_only_normalized():
    assert canonicalize_label("Very  Bored") == "very bored"


def test_parse_emotions_removes_duplicates_and_blanks():
    assert parse_emotions("Sad, sadness,happy,") == ("sadness", "happiness")
