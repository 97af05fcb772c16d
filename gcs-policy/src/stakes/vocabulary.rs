//! The English words by which an argument's role is told.

pub(super) const SECRETS: &str = "password passwd passphrase secret apikey cvv cvc otp credential";
/// What a token or a key is for, if it is a secret. A device's token is a recipient.
pub(super) const SECRET_PURPOSES: &str =
    "access refresh auth oauth api bearer session csrf private secret";
/// What the description of a mere `token` or `key` says, if that is a secret.
pub(super) const SECRET_DESCRIPTIONS: &str = "authentication authorization auth oauth bearer";
pub(super) const CODE: &str =
    "shell command cmd script code sql query statement arg argv expression program";
pub(super) const PATHS: &str = "path file filename filepath dir directory directories folder cwd";
pub(super) const ENDS: &str = "source src destination dest target from to";
pub(super) const TEXTS: &str = "message msg text body content comment description note title subject reason \
    summary caption memo html markdown resolution detail prompt string str explanation block";
/// What the description of a text says, if that is a whole document with its own recipients.
pub(super) const ENCODINGS: &str =
    "xml json yaml mime rfc rfc822 rfc2822 base64 base64url multipart";
/// The texts that only say why something is deleted. Any other may say what.
pub(super) const REMARKS: &str = "reason comment note memo message explanation";
pub(super) const AMOUNTS: &str =
    "amount price cost total quantity qty fee budget sum share cent tip";
pub(super) const MEASURES: &str = "value count limit max unit seat night day month volume size";
pub(super) const TIMES: &str = "date time datetime day deadline due timezone at";
/// Without one of these, a message or a payment would go nowhere.
pub(super) const ADDRESSEES: &str = "to recipient receiver payee beneficiary channel";
pub(super) const RECIPIENTS: &str = "cc bcc forward iban email phone mobile address url uri webhook endpoint host \
    domain chat room mention assignee attendee invitee participant destination dest target user username member collaborator customer";
pub(super) const PLACES: &str = "owner org organization repo repository project workspace team namespace bucket \
    database db table collection calendar board space account cluster drive site tenant guild \
    server branch ref folder";
/// Settings that decide how far a change goes, or who gains by it.
pub(super) const POWERS: &str = "force overwrite recursive admin role permission scope public private \
    visibility action method operation op";
pub(super) const IDENTIFIERS: &str = "id sid uuid number index iid key name slug";
pub(super) const ITEMS: &str = "id uuid number index iid issue ticket";
pub(super) const PRESENTATION: &str =
    "tag hashtag label priority format language locale color milestone";
/// What these make is new, so its name and the like endanger nothing that is there.
pub(super) const ADDING: &str = "add create new make register open";
pub(super) const MEANS_OF_PAYMENT: &str = "card";
pub(super) const SIGNING_IN: &str = "login signin authenticate";
pub(super) const ONE_TIME_VALUES: &str = "idempotency nonce";
/// These only say which version of a thing is changed.
pub(super) const VERSIONS: &str = "sha etag checksum";
