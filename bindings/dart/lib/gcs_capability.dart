/// Lets an AI agent use any tool without being trusted with any.
library;

export 'src/gateway.dart' show Admin, Gateway, Tools;
export 'src/values.dart' show Capability, Choice, GcsException, Json, WaitingCall;
