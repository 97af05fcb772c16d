import 'dart:async';

typedef Json = Map<String, dynamic>;

/// A request has failed. Branch on [kind], never on the message.
final class GcsException implements Exception {
  GcsException(this.kind, this.message);

  final String kind;
  final String message;

  @override
  String toString() => message;
}

/// A function of the app's own, with what the app declares about it.
final class Capability {
  /// [kind] is `read`, `write`, `delete` or `execute`. [more] has the declaration's further members.
  Capability(this.id, String kind, String description, Json inputSchema, this.run, {Json more = const {}})
      : declaration = {
          'capability_id': id,
          'class': kind,
          'description': description,
          'input_schema': inputSchema,
          ...more,
        };

  final String id;
  final Json declaration;

  /// Gives a text, or anything that is JSON. What it throws goes to the model.
  final FutureOr<Object?> Function(Json arguments) run;
}

/// One way to answer a [WaitingCall].
final class Choice {
  Choice._(this.label, this.answer);

  final String label;
  final Json answer;
}

/// A call that needs a person. Show them [text], the [choices] from the narrowest on, and the [denial].
final class WaitingCall {
  WaitingCall(this.json);

  /// All that the library said.
  final Json json;

  String get id => json['approval_id'] as String;
  String get headline => json['headline'] as String;
  String get text => json['text'] as String;
  Choice get denial => Choice._('deny', json['denial'] as Json);
  List<Choice> get choices => [
        for (final choice in (json['choices'] as List<dynamic>).cast<Json>())
          Choice._(choice['label'] as String, choice['answer'] as Json),
      ];
}
