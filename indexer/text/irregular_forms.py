"""The irregular forms of English."""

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
