// The native port on which results, events and questions arrive.

import 'dart:async';
import 'dart:convert';
import 'dart:ffi';
import 'dart:isolate';
import 'dart:typed_data';

import 'library.dart';
import 'values.dart';

/// Gives the text of its reply.
typedef Answerer = Future<String> Function(Json question);

final class Connection {
  Connection._(this.library, this._answerers) {
    _context.ref
      ..post = NativeApi.postCObject.cast()
      ..port = _port.sendPort.nativePort;
    _port.listen((message) => _receive(message as Uint8List));
  }

  /// [answerers] are by the name of their callback.
  static Future<Connection> open(Library library, Json settings, Map<String, Answerer> answerers) async {
    final connection = Connection._(library, answerers);
    final (tools, admin, reply) = await _openApart(
      library.path,
      jsonEncode({'version': version, ...settings}),
      connection._context.address,
      answerers.containsKey('approve'),
    );
    connection
      ..tools = Pointer.fromAddress(tools)
      ..admin = Pointer.fromAddress(admin);

    try {
      connection.about = _resultOf(jsonDecode(reply) as Json) as Json;
    } on GcsException {
      connection._release();
      rethrow;
    }
    library.subscribe(connection.tools, library.forward, connection._context.cast(), connection._ticket);
    connection._subscription = connection._ticket.value;
    return connection;
  }

  final Library library;
  final Map<String, Answerer> _answerers;
  final _port = ReceivePort();
  final _context = zeroed<Port>(sizeOf<Port>());
  final _ticket = zeroed<Uint64>(sizeOf<Uint64>());
  final _pending = <int, Completer<Json>>{};
  final _events = StreamController<Json>.broadcast();
  final _isOver = Completer<void>();
  Future<void>? _closing;
  int _subscription = 0;
  late final Address tools, admin;
  late final Json about;

  Stream<Json> get events => _events.stream;
  bool get isClosing => _closing != null;

  Future<Object?> request(Address handle, Begin begin, String method, Json params, {Future<void>? cancel}) async {
    if (isClosing) throw GcsException('not_found', 'the gateway is closed');

    final request = jsonEncode({'version': version, 'method': method, 'params': params});
    final status = withBytes(
      request,
      (data, length) => begin(handle, data, length, library.forward, _context.cast(), _ticket),
    );
    if (status != ok) throw GcsException('invalid_input', 'the request is too large');

    // Its result cannot arrive before this isolate next waits.
    final ticket = _ticket.value;
    final done = _pending[ticket] = Completer<Json>();
    cancel?.whenComplete(() => library.cancel(ticket)).ignore();
    return _resultOf(await done.future);
  }

  Future<void> close() => _closing ??= _close();

  Future<void> _close() async {
    await _shutDownApart(library.path, admin.address);
    await _isOver.future;
    _release();
  }

  void _release() {
    _port.close();
    unawaited(_events.close());
    free(_context);
    free(_ticket);
  }

  void _receive(Uint8List message) {
    final id = ByteData.sublistView(message).getUint64(0, Endian.little);
    final envelope = jsonDecode(utf8.decode(Uint8List.sublistView(message, 12))) as Json;

    if (id == 0) {
      _isOver.complete();
    } else if (id == _subscription) {
      if (envelope['event'] case final Json event) _events.add(event);
    } else if (_pending.remove(id) case final done?) {
      done.complete(envelope);
    } else {
      final name = _answerers.keys.firstWhere(envelope.containsKey);
      unawaited(_answer(id, _answerers[name]!, envelope[name] as Json));
    }
  }

  Future<void> _answer(int id, Answerer answerer, Json question) async {
    int status;
    String reply;
    try {
      (status, reply) = (ok, await answerer(question));
    } catch (error) {
      (status, reply) = (failed, '$error');
    }
    withBytes(reply, (data, length) => library.reply(id, status, data, length));
  }
}

Object? _resultOf(Json envelope) {
  if (envelope['error'] case final Json error) {
    throw GcsException(error['kind'] as String, error['message'] as String);
  }
  return envelope['result'];
}

// These two block, so they run in another isolate than the screen's.

Future<(int, int, String)> _openApart(String? path, String settings, int context, bool hasApprover) => Isolate.run(() {
      final library = Library(path);
      final host = zeroed<Host>(sizeOf<Host>());
      host.ref
        ..size = sizeOf<Host>()
        ..context = Pointer.fromAddress(context)
        ..capability = library.forward
        ..approve = hasApprover ? library.forward : nullptr
        ..closed = library.forward;

      final handles = zeroed<Address>(2 * sizeOf<Address>());
      final reply = zeroed<Bytes>(sizeOf<Bytes>());
      withBytes(settings, (data, length) => library.open(data, length, host, handles, handles + 1, reply));
      final opened =
          (handles[0].address, handles[1].address, utf8.decode(reply.ref.data.asTypedList(reply.ref.length)));

      library.freeBytes(reply);
      [host, handles, reply].forEach(free);
      return opened;
    });

Future<void> _shutDownApart(String? path, int admin) =>
    Isolate.run(() => Library(path).shutdown(Pointer.fromAddress(admin)));
