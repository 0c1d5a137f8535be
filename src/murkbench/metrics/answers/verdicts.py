"""Yes and no, in the words and languages that models use for them."""

import re

_YES = "yes yeah yep true correct ja oui sí sì si sim да 是 是的 对 对的 對 有 正确 はい 네 예 हाँ हां نعم evet"
_NO = "no nope false incorrect nein nee non não нет 否 不 不是 不是的 不对 没有 沒有 错 错误"
_NO += " いいえ 아니요 아니오 नहीं لا hay\u0131r"
_VERDICTS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_WORD = "|".join(sorted(_VERDICTS, key=len, reverse=True))
_LEAD = (
    r"so|thus|therefore|hence|overall|well|actually|wait|oh|hmm|in short|in conclusion|i think|i'd say|i would say"
    r"|(?:based on|from|looking at|according to|judging by|on closer) [^,]{1,60},"
    r"|(?:the|this|that) (?:statement|claim) is|(?:that|this|it)(?: is|'s)|所以|因此"
)
# "No" begins "no one" and "no idea" too, so it needs a stop after it, or the start of a new clause.
_AFTER = r"""(?=["']?\s*(?:$|[,.!;:。、(]|- )|\ (?:there|it|the|this|that|he|she|they|i|we|you|not|because|since)\b)"""
_OPENING = re.compile(rf"\W*(?:(?:{_LEAD})\W*){{0,3}}(?:(yes)\b|({_WORD}){_AFTER})", re.IGNORECASE)
_CLOSING = re.compile(r"(?:[,:]|\bso| -) (yes|no)(?:\W{0,9}$|, )", re.IGNORECASE)
# That something is absent is a no, whatever was asked about it. That something is present may be beside the point.
_ABSENT = re.compile(
    r"(?:there (?:is|are)(?: no(?! doubt| way| telling| image)|n't| not)|i (?:do not|don't) see an?y?(?! image)"
    r"|the (?:image|picture|photo) (?:does not|doesn't) (?:contain|show|include))\b(?!.*\b(?:but|enough)\b)",
    re.IGNORECASE,
)
_BOTH = re.compile(
    r"\b(?:yes|no|true|false)\W{0,3}(?:or|and|/|maybe|perhaps)\W{0,3}(?:maybe |possibly |perhaps )?"
    r"(?:yes|true|false|no(?! \w)|not\W*$)",
    re.IGNORECASE,
)


def meaning(word: str) -> bool | None:
    """True for a word for yes, False for a word for no, and None for any other text."""
    return _VERDICTS.get(word.strip(" .!。").casefold())


def verdict_in(sentence: str) -> str | None:
    """The yes or no that a sentence opens or ends with, unless it has both or is a question."""
    if _ABSENT.match(sentence):
        return "no"
    match = _OPENING.match(sentence) or _CLOSING.search(sentence)
    if not match or sentence.endswith("?") or _BOTH.search(sentence):
        return None
    return next(filter(None, match.groups()))
