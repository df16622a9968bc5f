"""Why an operation is switched off. Each is a comment in the plan, and says what to do about it."""

DESTRUCTIVE = "it deletes or resets something"
OVERWRITES = "it changes something that the journey did not create"
OUTWARD = "it may send a message or move money"
UNKNOWN_ID = "it needs a value that the document gives no way to get"
CREDENTIAL = "it takes a password or token of its own"
UNKNOWN_AUTH = "it needs credentials of a kind that the document does not name, or that a plan cannot send"
ADDRESS = "it takes an address, which could lead traffic off the target"
REPEATED = "it would create the same thing each time, and the document says that this conflicts"
WAITS = "it waits on purpose, or streams without end"
NO_SUCCESS = "the document names no good reply for it"
NO_LAST_PAGE = "the document does not say which page is the last, nor what a page past it gives"
UNREAD = "a part of its request is behind a $ref that was not followed"
OPAQUE_BODY = "its body is of a type that cannot be made from a schema"

# In order of weight: an operation with several is filed under the first.
REMEDIES = {
    DESTRUCTIVE: "Switch it on only where the data can be lost.",
    OUTWARD: "Switch it on only where nothing real is behind the service.",
    OVERWRITES: "Switch it on only where the data can be lost.",
    ADDRESS: "Put in one that is yours.",
    CREDENTIAL: "Put in a real one from the environment, or move the step to login.",
    UNKNOWN_AUTH: "Add auth or headers.",
    WAITS: "Its time says nothing about the service.",
    UNREAD: "Complete the request.",
    UNKNOWN_ID: "Put in values that exist.",
    OPAQUE_BODY: "Put in a real body.",
    REPEATED: "Draw its values from data.",
    NO_LAST_PAGE: "Put in a page that exists.",
    NO_SUCCESS: "Add the status to expect.",
}
