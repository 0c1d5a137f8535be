"""A process that reads formulas with math-verify: a line of JSON in, a line of JSON out.

It is run as a script and imports nothing of murkbench's. A question that takes too long ends it.
"""

import json
import logging
import signal
import sys
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify
from math_verify.parser import NormalizationConfig

_DIGITS = 40
# Its own removal of units would read 3m as 3.
_LATEX = LatexExtractionConfig(normalization_config=NormalizationConfig(units=False, basic_latex=True))


def _parsed(latex: str) -> Any:
    found = parse(f"${latex}$", [_LATEX], "no_fallback", "first_match", parsing_timeout=None)
    return found[0] if found else None


def value(latex: str) -> str | None:
    """A formula's value in decimals, if it is one real number of a sane size."""
    formula = _parsed(latex)
    if not getattr(formula, "is_number", False):
        return None
    number = formula.evalf(_DIGITS)
    return str(number) if number.is_real and (number == 0 or 1e-300 < abs(number) < 1e300) else None


def same(given: str, truth: str) -> bool:
    """Whether two formulas are equal."""
    parsed = _parsed(truth), _parsed(given)
    return all(each is not None for each in parsed) and bool(verify(*parsed, timeout_seconds=None))


def main() -> None:
    logging.disable()
    seconds = float(sys.argv[1])
    print("true", flush=True)
    for line in sys.stdin:
        formulas = json.loads(line)
        # Processor time, so that a busy machine gives the same scores. Nothing handles the signal, so it kills.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            result = value(*formulas) if len(formulas) == 1 else same(*formulas)
        except Exception:  # SymPy raises all kinds on formulas that mean nothing.
            result = None
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
