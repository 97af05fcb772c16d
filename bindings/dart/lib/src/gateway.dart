import 'dart:async';
import 'dart:convert';

import 'connection.dart';
import 'library.dart';
import 'values.dart';

/// An open intermediary, with its two handles.
final class Gateway {
  Gateway._(this._connection, Map<String, Capability> functions)
      : tools = Tools._(_connection),
        admin = Admin._(_connection, functions);

  /// Without a [home], all that it knows ends with it. [settings] has the C interface's further settings.
  ///
  /// [approver] is asked about each call that needs a person. Without one, or if it gives null, the call waits.
  static Future<Gateway> open({
    String? home,
    String? library,
    Json settings = const {},
    FutureOr<Choice?> Function(WaitingCall call)? approver,
  }) async {
    final functions = <String, Capability>{};

    Future<String> run(Json question) async {
      final function = functions['${question['capability_id']}@${question['connector_id']}']!;
      return jsonEncode(await function.run(question['arguments'] as Json));
    }

    final connection = await Connection.open(
      Library(library),
      {'home': home, ...settings},
      {
        'capability': run,
        if (approver != null) 'approve': (call) async => jsonEncode((await approver(WaitingCall(call)))?.answer),
      },
    );
    return Gateway._(connection, functions);
  }

  final Connection _connection;
  final Tools tools;
  final Admin admin;

  /// The key that verifies its attestations.
  String get publicKey => _connection.about['public_key'] as String;

  /// Cancels the calls that run, and waits until they are attested. It can be repeated.
  Future<void> close() => _connection.close();
}

/// Makes governed calls, and cannot approve any.
final class Tools {
  Tools._(this._connection);

  final Connection _connection;

  /// What happens from now on.
  Stream<Json> get events => _connection.events;

  /// Any method of the calling handle. It is cancelled when [cancel] completes.
  Future<Object?> request(String method, Json params, {Future<void>? cancel}) =>
      _connection.request(_connection.tools, _connection.library.call, method, params, cancel: cancel);

  /// Gives the call's outcome. If it needs a person, it waits up to [wait] for their answer.
  Future<Json> call(
    Json caller,
    String name,
    Json arguments, {
    Duration wait = Duration.zero,
    Future<void>? cancel,
  }) async {
    final proposal = {'tool_name': name, 'arguments': arguments};
    final params = {'caller': caller, 'proposal': proposal, 'wait_ms': wait.inMilliseconds};
    return await request('call', params, cancel: cancel) as Json;
  }
}

/// Decides what may be called. Keep it from code that a model steers.
final class Admin {
  Admin._(this._connection, this._functions);

  final Connection _connection;
  final Map<String, Capability> _functions;

  /// Any method of the administering handle.
  Future<Object?> request(String method, [Json params = const {}]) =>
      _connection.request(_connection.admin, _connection.library.administer, method, params);

  /// Proposes the app's own functions as the connector [name].
  Future<void> addCapabilities(String name, List<Capability> capabilities) async {
    _functions.addAll({for (final capability in capabilities) '${capability.id}@$name': capability});

    final declared = [for (final capability in capabilities) capability.declaration];
    await request('add_capabilities', {'name': name, 'capabilities': declared});
  }

  /// The contracts that wait for a decision.
  Future<List<Json>> proposed() async => (await request('proposed') as List<dynamic>).cast();

  /// Lets exactly these contracts run: all, or none.
  Future<void> approve(List<Json> contracts) => request('approve', {
        'shown': [for (final contract in contracts) contract['shown']],
      });

  /// The oldest hundred calls that wait for an answer.
  Future<List<WaitingCall>> waiting() async {
    final calls = ((await request('approvals') as Json)['calls'] as List<dynamic>).cast<Json>();
    return [...calls.where((call) => call['state'] == 'pending').map(WaitingCall.new)];
  }

  /// The [waiting] calls now, and again whenever they change, for a `StreamBuilder`.
  ///
  /// No event tells of another process's calls or of one that lapses, so it also looks [every] so often.
  Stream<List<WaitingCall>> watchWaiting({Duration every = const Duration(seconds: 2)}) => Stream.multi((watcher) {
        var looked = Future<void>.value();
        String? shown;

        void look() => looked = looked.then((_) async {
              try {
                final calls = await waiting();
                final ids = calls.map((call) => call.id).join(' ');
                if (ids != shown && !watcher.isClosed) watcher.add(calls);
                shown = ids;
              } on GcsException catch (error) {
                if (!_connection.isClosing) watcher.addError(error);
              }
            });

        final timer = Timer.periodic(every, (_) => look());
        final events = _connection.events
            .where((event) => (event['type'] as String).startsWith('approval_'))
            .listen((_) => look(), onDone: watcher.close);
        watcher.onCancel = () {
          timer.cancel();
          return events.cancel();
        };
        look();
      });

  /// Answers a waiting call.
  Future<void> answer(WaitingCall call, Choice choice) =>
      request('answer', {'approval_id': call.id, 'answer': choice.answer});
}
