"""Tell an answer from one that only puts the question off, or says that there is nothing to declare."""

import re

from reportgen.text.words import quoted

_TO_DO = "confirm|advis|decid|determin|agree|complet|writ|defin|add|provid|suppl|assign|appoint|name|sort|check|fill"


_UNFINISHED = re.compile(
    r"\b(?:tb[acd]|t\.b\.[acd]|todo|fixme|lorem ipsum|to be (?:confirmed|advised|determined))\b", re.IGNORECASE
)


# These are matched against a whole clause, in lower case.
_PUTS_OFF = re.compile(
    rf"""(?:[\w'’/&-]+[ ]){{1,3}}to[ ](?:confirm|advise|decide|complete|provide|supply|follow|come|draft|review)
        (?:[ ]\w+)?
    | (?:\w+[ ]){{0,3}}(?:to|will)[ ]be[ ](?:done|(?:{_TO_DO}|draft)\w*)
        (?:[ ](?:later|soon|(?:after|before|in|next)[ ].*))?
    | (?:.*[ ])?(?:not|never|nothing)(?:[ ]been)?(?:[ ]yet)?(?:[ ]been)?[ ]
        (?:done|started|begun|ready|finished|known|in[ ]place|carried[ ]out|(?:decid|complet|writt|defin|agre|draft)\w+)
        (?:[ ]yet)?
    | (?:.*[ ])?(?:not|no|none|nobody|haven['’]?t|hasn['’]?t)\b.*\byet | not[ ]yet\b.*
    | (?:\w+[ ]){{0,3}}(?:pending|overdue|outstanding|in[ ]progress|under[ ]way|underway|under[ ]discussion|being[ ]
        (?:drafted|written|prepared|developed)|coming[ ]soon)
    | (?:pending|awaiting|waiting[ ](?:for|on)|ask|check[ ]with)(?:[ ][^ ]+){{1,5}}
    | (?:.*[ ])?(?:is|years?|months?)[ ]overdue\b.*
    | wip | to[ ]do | to[ ]follow | later | draft | planned | under[ ]review | placeholder | unknown | unclear | unsure
    | not[ ]sure | no[ ]idea | (?:we[ ]|i[ ])?(?:do[ ]not|don['’]?t)[ ]know""",
    re.VERBOSE,
)


_DENIES = re.compile(
    r"""no | none | nothing | nobody | no[ -]one | nil | never | n/?a | not[ ](?:applicable|available|possible)
    | (?:(?:we|there)[ ](?:currently[ ])?(?:have|has|is|are)[ ](?:currently[ ])?)?(?:no|none)[ ].*
    | (?:we|it|they|people)[ ](?:do[ ]not|don['’]?t|did[ ]not|didn['’]?t|have[ ]not|haven['’]?t|cannot|can['’]?t)\b.*
    | (?:there|we)[ ](?:is|have)[ ]none | there[ ]isn['’]?t\b.*
    | not[ ](?:monitored|checked|tested|assessed|considered|reviewed|recorded|tracked|watched)\b.*""",
    re.VERBOSE,
)


_SHORT_ANSWER = 25


def _clauses(text: str) -> list[str]:
    parts = re.split(r"[.;:,!?()\[\]\n–—]|\s-\s|\bbut\b", text[:2_000].casefold())
    return [words for part in parts if (words := " ".join(part.split()).strip("*_-\"'“” "))]


def puts_off(text: str) -> bool:
    """Whether an answer says that the thing is still to be done, as "Legal to confirm" does."""
    clauses = _clauses(text)[: None if len(text.split()) <= _SHORT_ANSWER else 1]
    return bool(_UNFINISHED.search(text)) or any(_PUTS_OFF.fullmatch(each) for each in clauses if len(each) < 200)


def denies(text: str) -> bool:
    """Whether it says only that there is no such thing, as "We have no plan" does."""
    clauses = _clauses(text)
    is_flat = bool(clauses) and bool(
        re.search(r"\b(?:no|have an?|have any) (?:\w+ )?(?:plan|policy|owner|basis)$", clauses[0])
    )
    return bool(clauses) and all(_DENIES.fullmatch(each) for each in clauses[: 1 if is_flat else None])


def still_open(question: str, answer: str) -> str:
    return f"{question} The answer so far is {quoted(answer.strip())}."
