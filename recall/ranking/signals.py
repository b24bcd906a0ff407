"""The signals that can be switched off one at a time, to measure what each is worth."""

SIGNALS = {
    "neighbours": "a turn takes a share of the scores of the turns around it",
    "thread": "a turn takes a share of the best score in its thread",
    "substance": "a turn that is short, or ends in a question, counts for less",
    "document": "BM25 over the whole memory, beside its best passage",
    "centring": "a vector that is close to everything counts for less",
    "headline": "the first line of a query of several lines weighs more",
    "dates": "a bonus in and near a period that the question names",
    "authors": "a bonus for an author that the question names",
    "names": "a bonus for a title, tag or file that the question names",
    "literals": "a bonus for an identifier or quoted phrase, found as it is written",
    "decay": "older memories count for less, as far as the question cares",
    "duplicates": "a near-duplicate of a better hit is demoted",
}
