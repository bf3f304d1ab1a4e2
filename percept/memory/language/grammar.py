"""Patterns for the classes of words by which `assertions` classifies a clause. They match normalised text."""

from __future__ import annotations

import re

from percept.common.dates import WEEKDAYS
from percept.memory.language.stems import IRREGULAR_PAST
from percept.memory.language.words import NEGATIVE_PRONOUNS, NUMBER, NUMBERS


def _any(choices: str) -> str:
    """Builds a pattern from space-separated choices. An underscore is a space within a choice."""
    return f"(?:{'|'.join(choices.split()).replace('_', ' ')})(?![\\w'-])"


def _word(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern that matches only from the start of a word."""
    return re.compile(rf"(?<![\w'-])(?:{pattern})")


_AUXILIARY = _any("am is are was were has have had do does did")
_MODAL = _any("will would could should shall might may can ought")
_PRONOUN = _any("i you we he she it they there that this these those")
_DETERMINER = _any(
    "the a an my your our his her their its this that these those any some both every each all"
)
_PAST = _any(
    rf"(?!(?:need|feed|shed|speed|proceed|indeed|hundred)\b)[a-z]{{2,}}ed {' '.join(IRREGULAR_PAST)}"
)
_ADVERB = _any(r"[a-z]{3,}ly just also still already never always often even only not then first last again")
_DAY = f"(?:{'|'.join(WEEKDAYS)})s?"
_HOUR = "|".join(word for word, number in NUMBERS.items() if 1 <= number <= 12)
_TIME = _any(rf"""
    \d\d?[:.]\d\d \d\d?_?[ap]\.?m {_DAY} today yesterday tonight overnight noon midnight dawn dusk ago
    (?:this|last|all|every)_(?:morning|afternoon|evening|night|day|week|weekend|month)
    at_(?:\d\d?|{_HOUR})
""")
_PLACE = _any("in on at by near behind under beside inside outside next_to against across from into") + (
    " " + _any("the your his her their its our")
)
_STATE = _any("""
    open shut closed locked unlocked empty full clear quiet gone missing offline online down up on off out
    home here there back away present absent dark blind wet dry ajar asleep awake busy free vacant idle still
    secure flat low dead running inside outside indoors outdoors upstairs downstairs normal late due overdue
    ok okay fine ours yours
""")
_NUMBER = r"\d|" + _any(
    f"no {' '.join(sorted(NEGATIVE_PRONOUNS))} {NUMBER} dozen several twice someone somebody"
)

LEAD_IN = _word(
    _any(r"""
    (?:yes|no|nope|right|sure|well|ok|okay|great|good|fine|sorry|thanks|look|now|done|correct)(?=,) yeah yep
    yup nah oh ah ha haha lol hmm+ um+ ugh wow oops hey btw fyi ps fwiw so and but or also plus then anyway
    actually honestly frankly basically however meanwhile otherwise besides afraid apparently evidently
    (?:un)?fortunately sadly luckily oddly interestingly clearly obviously of_course in_fact by_the_way
    in_short in_summary to_sum_up to_be_(?:clear|fair|honest) for_the_record for_what_it_is_worth
    as_it_happens heads.up (?:good|bad)_news (?:just_)?so_you_know for_your_information
    as_far_as_i_(?:can_tell|can_see|know) (?:just_)?(?:to_let|letting)_you_know(?:_that)?
    in_case_you_(?:are|were)_wondering if_you_(?:are|were)_wondering
    if_you_(?:need|want|are_looking_for)_(?:it|them)(?=,) if_i_(?:recall|remember)(?:_correctly|_rightly)?
    if_memory_serves to_answer_your_question from_what_i_can_(?:see|tell)
    (?:just_)?(?:a_)?(?:quick_|friendly_)?(?:reminder|note|update)(?:_that|(?=,))
    (?:please_)?(?:note|be_aware|be_advised|bear_in_mind|keep_in_mind|rest_assured)(?:_that|(?=,|_the_))
    (?:remember|do_not_forget)_that to_(?:the_best_of_)?my_knowledge as_of_(?:now|[\d:]+(?:_?[ap]m)?)
    (?:it_)?turns_out(?:_that)?
    (?:i|we)_(?:can_confirm|am_afraid|am_sure|am_certain|know|can_tell_you|can_report|can_see_that)(?:_that)?
    (?:i_am_|we_are_)?(?:sorry|happy|glad|pleased)_to_(?:say|report|tell_you|confirm)(?:_that)?
    (?:i|we)_regret_to_inform_you(?:_that)?
    """)
)
"""Words that may stand before a clause without changing its kind."""

HEDGE = _word(
    _any("""
    (?:i|we)_(?:do_not_|really_)?(?:think|believe|reckon|suspect|guess|feel|suppose)(?:_that|_like)?
    i_am_(?:pretty|fairly|quite|almost)_(?:sure|certain)(?:_that)? probably
    (?:it_)?(?:looks|seems|appears|sounds)_(?:like|that|as_if|as_though) it_(?:seems|appears)
    """)
)
CONDITION = _word(
    _any("""
    if unless suppose supposing assuming imagine provided in_case as_long_as even_if only_if whether say
    hypothetically maybe perhaps ideally hopefully personally imo imho in_my_(?:opinion|view) to_my_mind
    (?:to|for)_me as_i_see_it from_my_(?:point|perspective) for_(?:example|instance)
    in_(?:theory|general|that_case) generally next_time from_now_on going_forward
    """)
)
"""Words after which a clause is only supposed, or is the speaker's view."""
SUBORDINATE = _word(_any("when whenever once after before until while as_soon_as as since given now_that"))
EMBEDDING = _word(
    _any("if whether when whenever once until unless before after that which who where so_that")
)
QUESTION = _word(
    _any("what(?!_[a-z]+(?<!_is)(?<!_was)_.{0,60}was) which who whom whose where why how")
    + rf"|when (?:{_AUXILIARY}|{_MODAL})|(?:{_MODAL}|{_any('am is are was were does did has')})"
    + rf" (?!{_PAST}|not (?:see|spot|find|hear|notice|come|show|move))"
    + rf"|{_any('have had do')} (?:not )?(?:{_PRONOUN}|{_DETERMINER}|any)|{_any('want need wanna fancy')}"
    + rf"|{_any('anything_else any')}(?!.{{0,60}}{_PAST})"
)
QUESTION_TAG = re.compile(
    rf", (?:right|correct|yes|no|ok|okay|(?:{_AUXILIARY}|{_MODAL})(?: not)? {_PRONOUN})\?"
)
COURTESY = _word(
    _any(r"""
    thanks thank cheers sorry apologies my_(?:apologies|bad|mistake|pleasure|fault) hi hello dear goodbye bye
    welcome please kindly pardon excuse congratulations congrats hope hoping glad happy enjoy many_thanks
    (?:good_)?(?:morning|afternoon|evening|night)(?=,|$|_all) goodnight (?:yours_)?(?:sincerely|faithfully)
    regards (?:one_(?:more|last|other)|another)_thing (?:best|kind|warm)_(?:regards|wishes)
    no_(?:problem|problems|worries|rush|need|idea|trouble|pressure|hurry|clue|bother|thanks|harm|promises)
    not_(?:sure|certain|at_all|a_problem|to_worry|really|necessarily|quite|yet$) got_it understood
    (?:duly_)?noted agreed right_you_are whatever nothing_(?:else|more|further)_(?:from|to) (?:all_)?done_and
    done$ sorted$ acknowledged will_do on_it (?:one|just_a|just_one)_(?:moment|sec|second|minute)
    all_(?:right|set|the_best) (?:see|talk|speak|catch)_(?:to_)?(?:you|soon|later) safe_travels
    fingers_crossed much_appreciated point_taken makes_sense sounds seems feels works_for (?:up|over)_to_you
    your_(?:call|choice) either_way (?:hard|difficult|impossible|too_early|happy|ready|about|going)_to worth
    better best here_(?:is|are)_(?:what|how|why) here_(?:you|it|we) nothing_to_(?:apologise|apologize|add)
    never_mind ok$ okay$ fine$ no$ nope$ as_you_wish
    """)
    + "|"
    + _any("checking looking searching pulling working fetching digging reviewing wondering trying thinking")
    + rf"(?! \w+ {_AUXILIARY}|.{{0,40}}(?:turned up|showed|found))"
)
ORDER = _word(
    _any("""
    let do_not never_(?![a-z]+ed|came|left|saw)[a-z]+ always_[a-z]+ be consider try tell ask remember forget
    feel make keep take give go use add see say send bring choose avoid ensure think remove enable disable
    install configure adjust verify confirm specify select define create describe explain remind notify ignore
    get have paste click tap restart reduce increase lower raise leave come bear hang hold stay wait reply
    edit compare to_[a-z]+
    """)
)
"""Verbs that are hardly ever the first word of a subject."""
ORDER_OR_NOUN = _word(
    _any("""
    check run set open close lock unlock move turn put call look watch search review mark start stop change
    update test point draw pick type press switch mute snooze arm disarm save delete read write ping text
    message email double-check note plan shout drive sleep follow find show help pause reset clean park mount
    """)
)
OBJECT_FOLLOWS = re.compile(
    rf"(?!{_PAST}|{_DETERMINER}|{_NUMBER}|{_ADVERB}|\S+(?:ing|[^s]s|ever) "
    + "|"
    + _any("""
        in on at by near behind under beside inside outside across from into over around through during
        throughout for with without of off about along past between half quiet empty clear dark here there
        after before since until despite per down up only
    """)
    + rf")[a-z-]+ (?!{_TIME})"
    + _any("the a an my your our me us it them him any some whichever whatever yourself")
)
"""An unknown first word with an object behind it is a verb, and so an order."""
SPEAKER = _word(_any("i we you"))
FIRST_HAND_REPORT = _word(
    rf"(?:i|we) (?!can not see (?:the|your|that|it|from|a way))(?:(?:checked|looked)\b.{{0,60}}? and )?"
    rf"(?:(?:{_AUXILIARY}|can|could|{_ADVERB}) ){{0,4}}"
    + _any("""
        saw seen see seeing spot spotted notice noticed counted count found heard observed detected detect
        recorded logged caught picked_up got_(?:no|\\d+|two|three) no_(?:record|sign|sightings?) watched
    """)
    + " (?!"
    + _any("what why how where your_(?:point|message|question) you$ that$ it$ a_way the_(?:point|problem)")
    + ")"
)
ABOUT_THE_CONVERSATION = _word(
    rf"(?:we|you) (?:(?:{_AUXILIARY}|{_ADVERB}) ){{0,4}}"
    + _any("""
        need want wanted like prefer know mean meant asked ask said say mentioned must have_to welcome right$
        right_(?:about|that|to) correct going_to free_to able decide choose get make_a raise_a
        a_(?:good|fair)_point hope think recommend suggest apologi[sz]e appreciate understand agree bet got_it
        all_set better best
    """)
)
"""What the two sides of a conversation say about themselves and each other."""
ABSTRACT = _word(
    rf"(?:{_any('the a an my our your one another that this some two three')} )?(?:[a-z'-]+ ){{0,2}}"
    + _any("""
        plans? options? ideas? suggestions? advice recommendations? approach (?:next|first|last)_steps?
        steps?(?=$|_\\d) guess opinion preference alternative aim goal_is_to trick tip choice decision
        questions? thoughts? instinct feeling proposal trade-?off downside upside hunch vote priority bet
        command flag(?=_lets) syntax
    """)
    + rf"(?=$| \d|.{{0,40}}?\b(?:is|are|was)\b)|{_any('my_(?:view|take|job|role|sense) here_(?:is|are)')}"
    + r"|(?:there (?:is|are) )?(?:\w+ ){0,3}(?:ways?|things?|need|reason|point|harm) (?:to|in)\b(?! the\b)"
    + r"|there (?:is|are) (?:\w+ ){0,3}(?:options|choices|alternatives|possibilities|trade-?offs)"
    + r"|(?:that|this|it|which) (?:(?:really|all|just|does|not) ){0,2}"
    + _any(r"""
        sounds? seems? makes? helps? helped works? depends? means? way matters? explains? feels? hurts? lets
        keeps gives never_hurts pays saves is_(?:all|it|why|what|how|up_to|your_call|no_(?:problem|trouble))
    """)
)
COMMENT = _word(
    rf"(?:that|this) is (?!an? [\w-]+$)"
    rf"(?!.{{0,80}}(?:\d|'s|\b(?:(?:the|your|our|their|his|her)s?\b|{_PAST}|{_TIME})))"
    rf"|it is (?:not |{_ADVERB} )?(?!{_PAST}|{_STATE}|next|close|\w+ing)"
    r"(?:an? )?(?:[a-z]+ ){1,2}to (?!the\b)"
    r"|(?:that|this|it|you) must (?:be|feel)|(?:nobody|every\w+) (?:likes|wants|loves|hates)"
    rf"|(?!.{{0,200}}(?:{_AUXILIARY} \w+ing|{_PAST})).{{0,40}}?\b(?:some|most|many) people\b(?! are)"
)
"""A comment on what was just said, or on people at large, whatever its adjective."""
OPINION = _word(
    _any(r"""
    good(?!_(?:hour|ten|few|while)) great nice lovely better best worse worst bad awful terrible ugly
    beautiful cute sensible reasonable wise unwise smart clever silly worth worthwhile useful useless helpful
    handy ideal perfect excellent brilliant wonderful fantastic awesome amazing cool fair interesting annoying
    frustrating important essential advisable preferable safer safest easier easiest simpler simplest easy
    simple tricky overkill excessive overrated underrated pointless risky shame pity relief pleasure nuisance
    pain waste understandable unclear confusing possible hard_to difficult_to up_to_you funny adorable
    charming boring too_(?!late|dark)[a-z]+
    a_(?:bit|little|touch|tad)_(?:much|harsh|aggressive|paranoid|fussy|over) tempting prudent
    (?:that|it|way)_is_(?:fine|ok|okay|true|right|correct|odd|strange|weird) (?:to|for|by|with)_me$ nicer
    favou?rite convenient reliable appreciated necessary unnecessary elegant gorgeous strikes_me reassuring
    (?:lets?|allows?|helps?|tells?)_you depends makes?_(?:more_)?sense deserves? needs?_to tends?_to beats
    the_(?:answer|way_to_go) a_must matters more_[a-z]+(?<![^us]s)_than always_an? overly pretty$ neat cheeky
    rude dull stunning delightful clunky cluttered intuitive impressive fun superb ridiculous absurd unfair
    generous expensive cheap pricey sufficient adequate enough$ crucial vital desirable appropriate
    acceptable_to practical effective creepy intrusive smarter wiser cheaper harder neater prettier uglier
    worrying concerning stressful disappointing (?:seems?|feels?|sounds?)(?!_to_(?:be|have))
    your_(?:decision|call|choice) mistake gamble hassle bargain eyesore
    """)
)
MODAL = _word(rf"{_MODAL}(?! not (?:get|find|open|start|see|reach)\b| be seen| \d)|going to|must have")
SCHEDULED = _word(rf"(?:will|going to) .{{0,60}}?(?:{_TIME}|tomorrow)")
FINITE = _word(
    rf"{_AUXILIARY}|{_PAST}|{_any('must belongs? owns? lives? remains? shows?')}|[\w-]+'s {_STATE}"
)
PAST = _word(_PAST)
AUXILIARY = _word(_AUXILIARY)
ONGOING = _word(r"(?:is|are) (?:still )?[a-z]+ing \w")
SUBJECT = _word(
    rf"{_DETERMINER}|{_PRONOUN}|{_NUMBER}|every(?:one|body|thing)|something|[a-z]+-\d"
    rf"|\S+ (?:{_AUXILIARY}|{_PAST})"
)
PARTICULAR = _word(rf"{_TIME}|[a-z]+-\d")
"""Words that tie a sentence to one time or one entity."""
SITUATED = _word(rf"{_TIME}|[a-z]+-\d|{_PLACE}|{_PAST}|(?:is|are) (?:{_ADVERB} )?{_STATE}")
REPORT = _word(rf"{_TIME}|[a-z]+-\d|{_NUMBER}|{_PAST}|{_STATE}|(?<= )(?:at|in|by|near|[a-z]{{3,}}ing)\b")
"""Words that make a short phrase with no verb a report: `Garage empty`."""
