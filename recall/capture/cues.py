"""The wording by which people mark what matters, in English, German, French, Spanish, Portuguese, Russian,
Chinese, Japanese and Korean.

Each cue has a pattern for languages that space their words, and may have one for those that do not.
"""

import re


def _pattern(spaced: str, unspaced: str = "") -> re.Pattern[str]:
    either = "|".join(filter(None, (rf"(?<!\w)(?:{spaced})(?!\w)", unspaced)))
    return re.compile(re.sub(r"\n\s*", "", either), re.IGNORECASE)


_WE = r"(?:we|i|the team)(?:'ve| have| has|'d| had)?(?: (?:all|also|now|finally|really|much|generally|just))?"

LABELS = {
    "decision": _pattern(r"^decision:"),
    "todo": _pattern(r"^(?:to-?do|fixme|action item|follow[- ]up)s?(?: \w+ \w+)?:|^(?:todo|fixme)|todo:|^\[ \]"),
    "preference": _pattern(r"^preference:"),
    "learning": _pattern(r"^(?:til|lesson(?: learned)?|insight|gotcha|root cause):"),
    "note": _pattern(r"^(?:important|critical|note to self)[:,!]"),
}
"""With one of these, anybody has named the kind of the sentence outright."""

PHRASES = {
    "decision": _pattern(
        rf"""decided (?:to|on|that|against|not|we)|{_WE} (?:decided|agreed|chose|picked|went with)
        |agreed (?:to|on|that)|settled on|opted (?:for|to)|(?:the|our|final) (?:decision|choice) (?:is|was)
        |(?:let'?s|we'll|we will) (?:go with|stick with|use|switch to)|we(?:'re| are) (?:going with|switching to)
        |wir (?:nehmen|bleiben bei|setzen auf)|entschieden|beschlossen|on (?:part|reste) sur
        |(?:a|avons) (?:décidé|choisi)|nos quedamos con|decidi(?:mos|do)|elegimos|vamos de|escolhemos|ficamos com
        |решили|бер[её]м|выбрали|остановились на""",
        "我们?(?:已经|最终)?决定|就定了|定下来|选定|ことにし(?:た|ました|ます)|に決め|に決定|"
        "기로 (?:했|결정)|[으걸]로 가자|로 결정",
    ),
    "todo": _pattern(
        r"""remind me to|(?:we|i) still (?:need|have) to|still needs? to|müssen .{0,40}noch|il faudra
        |queda pendiente|ainda (?:precisamos|falta)|надо будет|не забыть""",
        "待办|下个(?:迭代|版本)|나중에 .{0,30}해야",
    ),
    "preference": _pattern(
        rf"""{_WE} prefer|prefers|(?:my|our) preference|from (?:now|here) on|going forward|in (?:the )?future,
        |(?:i|we) (?:always|never) (?:use|want)|i want you to (?:always|never)
        |^(?:(?:please|and) )?(?:always|never|prefer)|ab (?:jetzt|sofort)|künftig|désormais|dorénavant
        |à partir de maintenant|a partir de (?:ahora|agora)|de ahora en adelante|daqui (?:pra|para) frente
        |^(?:nunca|siempre|sempre|всегда|никогда)|впредь|отныне""",
        "^以后|从现在开始|一律|今後|これからは|앞으로",
    ),
    "learning": _pattern(
        rf"""{_WE} (?:learned|learnt|reali[sz]ed|discovered|found out)|turn(?:s|ed) out|root cause (?:is|was)
        |(?:learned|learnt|reali[sz]ed|discovered) that|was caused by|die ursache (?:ist|war)
        |la cause (?:est|était)|la causa (?:es|era)|a causa (?:é|era|foi)|причина (?:была )?в|оказалось""",
        "原因是|根因|原因は|が原因で|원인[은이]",
    ),
}
"""One of these is enough, unless the sentence is unsettled or points at something outside itself."""

HINTS = {
    "todo": _pattern(
        r"^next steps?|(?:we|i|you) (?:need|have) to|(?:we|i) (?:should|must)|(?:remember|don't forget) to"
    ),
    "preference": _pattern(rf"{_WE} (?:hate|dislike|love|like|don't like|do not like|rather)"),
    "learning": _pattern(rf"{_WE} found that|the (?:trick|catch|fix) (?:is|was)|is caused by"),
    "note": _pattern(r"^remember[:,!]|remember that|keep in mind|it(?:'s| is) (?:important|critical) (?:to|that)"),
}
"""These are enough in a note. In a conversation they are mostly about the moment."""

UNSETTLED = _pattern(
    r"""^(?:if|maybe|perhaps|suppose|once|whether|never mind|which|why|how|(?:should|did) (?:we|i|you))
    |(?:not|\w+n't|never) (?:yet )?(?:decided|agreed|settled)|noch nicht|pas encore|(?:todavía|aún) no|ainda não
    |(?:ещ[её]|пока) не""",
    "还没|まだ決|아직",
)
CORRECTION = _pattern(
    r"""^(?:no|nope|stop|wrong|actually|that(?:'s| is) (?:wrong|not right|incorrect)|nein|falsch|non|não
    |na verdade|en realidad|нет|неверно)[,:.!]? .*(?<!\w)(?:we|our|always|never|(?<=, )not|instead of|(?:don't
    |do not) use|wir|uns|immer|nie|sondern|nous|on (?:utilise|ne)|toujours|jamais|(?<=, )(?:pas|no|não)|usamos
    |siempre|sempre|nunca|a gente|мы|нас|всегда|никогда|а не)""",
    "^(?:不对|不是|错了|違う|違います|いいえ|いや|아니).*(?:我们|而不是|うち|ではな|じゃなく|우리|저희|말고|아니라)",
)
"""An objection that says how things are in general, or what is right in place of what."""
PLANNING = _pattern(r"let'?s|(?:i|we)(?:'ll| will)")
"""From an assistant, this announces its next step."""
POINTING = _pattern(
    r"""(?:the|this|that) (?:first|second|third|last|other|former|latter)(?: (?:one|option|version|idea
    |approach)|\W*$)|(?:this|that) one|(?:prefer|with|use|chose|picked) (?:it|this|that|those|these|option \w)\W*$
    |(?:die|der|das) (?:erste|zweite|andere)|l[ae] (?:premi[eè]re?|deuxième|seconde?)
    |(?:el|la|[oa]|d[oa]) (?:primei?r[oa]|segund[oa]|ou?tr[oa])|(?:первый|второй) вариант""",
    "第[一二三][个种]|最初の|[一二]つ目|[첫두] 번째",
)
"""The sentence means nothing without the ones before it."""

TRAITS = {
    "habit": _pattern(
        r"""always|never|ever|every\w*|any\w*|all|only|whenever|when|normally|usually|next time|immer|nie|niemals
        |jede\w*|alle|nur|toujours|jamais|tou[st]|chaque|uniquement|siempre|nunca|sempre|tod[oa]s?|cada|s[oó]lo|só
        |всегда|никогда|только|кажд\w+|все""",
        "一律|总是|永远|每|都|只|必ず|常に|いつも|毎|すべて|항상|절대|매[일주번]|전부|모든",
    ),
    "ours": _pattern(
        r"""we|our|ours|us|here|this (?:project|repo|codebase|team|product)|wir|uns|unser\w*|nous|notre|nos
        |on (?:ne|a)|ici|nuestr[oa]s?|aquí|a gente|noss[oa]s?|aqui|мы|нас|нам|наш\w*""",
        "我们|咱们|项目|うち|弊社|私たち|우리|저희",
    ),
    "self": _pattern(
        r"i'm|i am|my|i have|i had|ich bin|mein\w*|je suis|mon|ma|soy|mi|sou|meu|minha|мо[йяи]|у меня",
        "我是|我的|私は|저는|나는",
    ),
    "objection": _pattern(
        r"""^(?:no|nope|stop|wrong|wait|actually|nein|falsch|non|não|na verdade|en realidad|нет|стоп)|(?<=, )not
        |instead|rather than|sondern|sino|а не""",
        "不对|不是|错了|違う|ではなく|^아니|말고",
    ),
    "obligation": _pattern(
        r"""don'?t|do not|must|ha(?:s|ve) to|should\w*|can'?t|needs?|requires?d?|allowed|muss|müssen|darf|nicht
        |doi\w+|faut|pas|debe\w*|hay que|deve\w*|precisa\w*|нельзя|надо|нужно|долж\w+""",
        "不要|必须|不能|不用|禁止|ないで|必要|해야|하지 ?마|안 ",
    ),
    "reason": _pattern(
        r"""because|since|caus\w+|due to|comes from|which|so|while|but|weil|da|denn|liegt|parce|car|vient de
        |porque|debido|pois|потому|из-за|так как""",
        "因为|所以|导致|由于|ため|ので|せい|때문|[어아]서 ",
    ),
    "harm": _pattern(
        r"""fail\w*|crash\w*|break\w*|broke\w*|leak\w*|slow|flaky|stale|silently|ignor\w+|reject\w*|block\w*
        |kill\w*|never|missing|lacks?|without|expires?|fehl\w+|problem\w*|problème|erreur|error|erro|fall\w+
        |lent[oa]?|ошибк\w+|пада\w+""",
        "问题|失败|错误|没有|失敗|エラー|문제|오류|실패",
    ),
    "state": _pattern(
        r"""is|are|was|were|isn't|aren't|has|uses?|lives?|runs?|goes|go|belongs?|ist|sind|läuft|est|sont|es|está
        |son|é|são"""
    ),
    "later": _pattern(
        r"""next (?:week|month|sprint|release|quarter|\w+day)|later|eventually|at some point|backlog|follow-up
        |before \w+ \w+|später|nächste\w*|plus tard|prochaine?|más adelante|próxim[oa]|que vem|depois|потом|позже""",
        "下[个周次]|以后再|来[週月]|後で|다음 [주달]|나중",
    ),
    "moment": _pattern(
        r"""now|again|today|just|done|ok|okay|thanks|please|pass(?:es)?|jetzt|heute|danke|bitte|maintenant|merci
        |ahora|gracias|agora|hoje|сейчас|теперь|сегодня|спасибо""",
        "现在|今天|已经|一下|今日|ありがとう|지금|오늘|이제",
    ),
    "own work": _pattern(
        r"^(?:i|i'll|i've|let me|here|\w+ed|\w+ing|ich|je|j'\w+|voy|vou|he|я)", "^我[^们]|ます。$|겠습니다"
    ),
    "hedge": _pattern(
        r"""maybe|might|could|would|may|can|probably|perhaps|if|often|usually|you|your|vielleicht|kann|peut\S*
        |quizás?|puede|talvez|pode|возможно|может""",
        "可能|可以|也许|かも|おすすめ|수 있",
    ),
    "pronoun": _pattern(r"^(?:it|that|this|they|those|both|there)|it|them|that one|those"),
    "task": _pattern(
        r"""^(?:(?:ok|now|and|also|then|please|just),? )*(?:add|write|make|fix|run|create|update|remove|change
        |show|give|get|put|check|commit|push|open|move|rename|explain|help|try|draft|review|deploy|split|clean
        |load|save|set|look|what|why|how|which|where|is|can|do|should|mach\w*|schreib\w*|fais|écris|haz|crea
        |faz|cria|сделай|добавь|напиши|что)""",
        "^[先请]?把|帮我|吧|して$|ください|줘",
    ),
    "name": _pattern(r"(?-i:(?<=\s)[A-Z]\w+)|\w+[_/.]\w+|`[^`]+`", r"(?<=[^\0-\u2fff]) ?[a-z]{2}"),
    "number": _pattern(r"\d+"),
}
"""None of these decides. The classifier weighs them, for each speaker apart."""

TROUBLE = _pattern(
    r"""why|fail\w*|crash\w*|broke\w*|errors?|bugs?|slow|wrong|(?:is|does|did|ca|wo)n't|not working|debug
    |investigate|sometimes|warum|fehl\w+|nicht|keine?|pourquoi|erreur|plante|pas|por qu[eé]|falla|erro|почему
    |ошибк\w+|пада\w+|не""",
    "为什么|怎么回事|报错|失败|慢|なぜ|エラー|失敗|ません|왜|오류|안 [돼되]|없",
)
"""A prompt with one of these reports a fault, so the answer may hold its cause."""
ASSENT = _pattern(
    r"""sorry|you're right|understood|noted|will do|got it|good to know|thanks|of course|^then|entschuldigung
    |verstanden|^dann|désolé|compris|perdón|entendido|tienes razón|desculp\w+|entendi|извините|понял""",
    "抱歉|明白|好的|失礼|承知|すみません|죄송|알겠",
)
"""An assistant answers so when it has been corrected, or told something new."""
