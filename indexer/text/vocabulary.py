"""What the analyser knows about languages, beside their stemmers."""

# Function words only. Words that also name things ("may", "will", "us", "go") are left to BM25's weights.
_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can could did do
does doing during each for from had has have having he her here hers herself him himself his how i if in into is
it its itself just me more most my myself no nor not of on once only or other our ours ourselves own same she
should so some such than that the their theirs them themselves then there these they this those through to too
until very was we were what when where which while who whom whose why with would you your yours yourself
aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't weren't won't wouldn't
а без бы был была были было быть в вы где да для до его ее если же за и из или их к как когда кто ли мы на не
но о об он она они от по почему при с со так то ты у уже чем что это я
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# A question uses the plain form ("what did she buy?") and its answer the past ("I bought"), which
# no stemmer connects. Forms that are common words of their own ("left", "bit", "saw") are not listed.
_IRREGULAR = """
become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch caught;
child children; choose chose chosen; come came; deal dealt; draw drew drawn; drink drank drunk; drive drove driven;
eat ate eaten; fall fell fallen; feed fed; feel felt; fight fought; find found; fly flew flown; foot feet;
forget forgot forgotten; freeze froze frozen; get got gotten; give gave given; go went gone goes; grow grew grown;
hang hung; hear heard; hide hid hidden; hold held; index indices; keep kept; know knew known; learn learnt;
lose lost; make made; man men; mean meant; meet met; mouse mice; pay paid; ride rode ridden; run ran; say said;
see seen; seek sought; sell sold; send sent; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken;
spend spent; stand stood; steal stole stolen; swim swam swum; take took taken; teach taught; tell told;
think thought; throw threw thrown; tooth teeth; understand understood; wake woke woken; wear wore worn; win won;
woman women; write wrote written
"""
PLAIN_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(";")) for form in forms[1:]}
