// Takes the library's path, a planner's public key, and a plan that it has signed.

import 'dart:async';
import 'dart:convert';

import 'package:gcs_capability/gcs_capability.dart';

void expect(Object? got, Object? wanted) {
  if (jsonEncode(got) != jsonEncode(wanted)) throw StateError('got $got, wanted $wanted');
}

Future<String> kindOfFailure(Future<Object?> request) =>
    request.then((_) => 'none', onError: (Object error) => (error as GcsException).kind);

Future<void> main(List<String> words) async {
  final [library, planner, plan] = words;
  final notes = {'plan': 'Leave at noon.'};
  final asked = <String>[];
  var isPersonThere = true;

  final gateway = await Gateway.open(
    library: library,
    approver: (call) {
      asked.add(call.headline);
      return isPersonThere ? call.choices.first : null;
    },
  );
  final (tools, admin) = (gateway.tools, gateway.admin);
  const any = {'type': 'object'};
  await admin.addCapabilities('notes', [
    Capability('note.read', 'read', 'Gives a note.', any, (given) => notes[given['title']]!),
    Capability('note.write', 'write', 'Keeps a note.', any, (given) => notes['plan'] = given['text'] as String),
    Capability('note.erase', 'delete', 'Erases a note.', any, (given) => notes.remove(given['title'])),
    Capability('note.await', 'read', 'Never ends.', any, (_) => Completer<Object?>().future),
  ]);
  await admin.approve(await admin.proposed());

  const ada = {'user': 'ada', 'session': 'chat', 'model_location': 'local'};
  final ceiling = jsonDecode('{"allowances": [{"capability": "note.*"}]}');
  await admin.request('trust_planner', {'public_key': planner, 'ceiling': ceiling});
  final accepted = await tools.request('accept_plan', {'caller': ada, 'plan': jsonDecode(plan)}) as Json;
  final caller = accepted['caller'] as Json;

  expect((await tools.call(caller, 'note.write', {'text': 'Léave at one. 😀'}))['status'], 'completed');
  expect((await tools.call(caller, 'note.erase', {'title': 'plan'}))['error']['kind'], 'outside_mandate');
  final read = await tools.call(caller, 'note.read', {'title': 'plan'});
  expect([read['result']['plain_text'], asked.length], ['Léave at one. 😀', 2]);
  expect(read['runtime']['attestation']['request_id'], caller['request_id']);

  await tools.request('verify', {'outcome': read, 'public_key': gateway.publicKey});
  read['runtime']['sanitized_data']['plain_text'] = 'Leave now.';
  expect(await kindOfFailure(tools.request('verify', {'outcome': read})), 'integrity');

  // A screen lists the waiting call, and answers it.
  isPersonThere = false;
  final screen = StreamIterator(admin.watchWaiting(every: const Duration(hours: 1)));
  Future<List<WaitingCall>> nextList() async => await screen.moveNext() ? screen.current : throw StateError('it ended');
  expect(await nextList(), <Object>[]);
  final erasing = tools.call(ada, 'note.erase', {'title': 'plan'}, wait: const Duration(minutes: 1));
  final [waiting] = await nextList();
  await admin.answer(waiting, waiting.denial);
  expect([(await erasing)['status'], await nextList(), notes.length], ['denied', <Object>[], 1]);

  final cancelled = await tools.call(ada, 'note.await', {}, cancel: Future.delayed(const Duration(milliseconds: 100)));
  expect(cancelled['error']['kind'], 'cancelled');
  final running = tools.call(ada, 'note.await', {});
  await Future.wait([gateway.close(), gateway.close()]);
  expect([(await running)['error']['kind'], await screen.moveNext()], ['cancelled', false]);
  expect(await kindOfFailure(admin.waiting()), 'not_found');
  expect(await kindOfFailure(Gateway.open(library: library, settings: {'hom': 1})), 'invalid_input');
  print('all holds');
}
