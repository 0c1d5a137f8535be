"""The normalisation of answers that the VQA challenge's server, EvalAI, applies."""

import functools
import re

_NUMBERS = {
    word: str(value) for value, word in enumerate("zero one two three four five six seven eight nine ten".split())
}
_NUMBERS["none"] = "0"
_ARTICLES = ("a", "an", "the")
_MARKS = ';/[]"{}()=+\\_-><@`!'
# The server strips only so many full stops.
_MOST_STOPS = 32
# It puts back one missing apostrophe in each of these.
_CONTRACTIONS = """
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't needn't oughtn't
    shan't shouldn't wasn't weren't won't wouldn't
    could've might've must've not've should've would've they've we've what've where've who've you've
    he'd how'd it'd someone'd something'd there'd they'd where'd who'd you'd
    how'll it'll somebody'll someone'll something'll they'll what'll who'll why'll you'll
    there're they're what're why're you're
    he's how's somebody's someone's that's there's what's when's where's who's why's
    couldn't've hadn't've mightn't've shouldn't've wouldn't've he'd've it'd've she'd've somebody'd've someone'd've
    something'd've there'd've they'd've we'd've who'd've you'd've
    ma'am o'clock 'twas 'ow's'at y'all y'all'll y'all'd've
""".split()
_RESTORED = {word[:at] + word[at + 1 :]: word for word in _CONTRACTIONS for at, sign in enumerate(word) if sign == "'"}
# This one it has the wrong way round.
_RESTORED["somebody'd"] = "somebodyd"


@functools.lru_cache(maxsize=100_000)
def normalized_answer(answer: str) -> str:
    text = re.sub("[,?]", "", answer.lower()).replace("'s", " 's")
    text = re.sub("[\n\t]", " ", text).strip()
    # A mark beside a space goes; elsewhere it parts two words.
    text = text.translate({ord(mark): "" if f"{mark} " in text or f" {mark}" in text else " " for mark in _MARKS})
    words = (_NUMBERS.get(word, word) for word in re.sub(r"\.(?!\d)", "", text, count=_MOST_STOPS).split())
    return " ".join(_RESTORED.get(word, word) for word in words if word not in _ARTICLES)
