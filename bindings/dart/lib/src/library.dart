// The C interface, as gcs_cap.h declares it.

import 'dart:convert';
import 'dart:ffi';
import 'dart:io';

const version = 1;
const ok = 0;
const failed = 1;

typedef Address = Pointer<Void>;

final class Bytes extends Struct {
  external Pointer<Uint8> data;
  @Size()
  external int length;
}

final class Host extends Struct {
  @Size()
  external int size;
  external Address context, capability, approve, secret, sandbox, store, memory, withdraw, sign, closed;
}

final class Port extends Struct {
  external Address post;
  @Int64()
  external int port;
}

typedef _Begin = Int32 Function(Address, Pointer<Uint8>, Size, Address, Address, Pointer<Uint64>);
typedef Begin = int Function(Address, Pointer<Uint8>, int, Address, Address, Pointer<Uint64>);

final _system = Platform.isWindows ? DynamicLibrary.open('ucrtbase.dll') : DynamicLibrary.process();
final _calloc = _system.lookupFunction<Address Function(Size, Size), Address Function(int, int)>('calloc');
final free = _system.lookupFunction<Void Function(Pointer<NativeType>), void Function(Pointer<NativeType>)>('free');

Pointer<T> zeroed<T extends NativeType>(int bytes) {
  final memory = _calloc(bytes + 1, 1);
  return memory == nullptr ? throw const OutOfMemoryError() : memory.cast();
}

/// Lends [use] a copy of [text] that C can read.
R withBytes<R>(String text, R Function(Pointer<Uint8> data, int length) use) {
  final bytes = utf8.encode(text);
  final copy = zeroed<Uint8>(bytes.length)..asTypedList(bytes.length).setAll(0, bytes);
  try {
    return use(copy, bytes.length);
  } finally {
    free(copy);
  }
}

final class Library {
  /// Without a [path], it is looked for where the platform keeps an app's libraries.
  Library(this.path)
      : _found = switch (path) {
          null when Platform.isIOS || Platform.isMacOS => DynamicLibrary.process(),
          null => DynamicLibrary.open(Platform.isWindows ? 'gcs_cap.dll' : 'libgcs_cap.so'),
          _ => DynamicLibrary.open(path),
        };

  final String? path;
  final DynamicLibrary _found;

  late final Address forward = _found.lookup('gcs_cap_dart_forward');
  late final open = _found.lookupFunction<
      Int32 Function(Pointer<Uint8>, Size, Pointer<Host>, Pointer<Address>, Pointer<Address>, Pointer<Bytes>),
      int Function(
          Pointer<Uint8>, int, Pointer<Host>, Pointer<Address>, Pointer<Address>, Pointer<Bytes>)>('gcs_cap_open');
  late final call = _found.lookupFunction<_Begin, Begin>('gcs_cap_call_async');
  late final administer = _found.lookupFunction<_Begin, Begin>('gcs_cap_administer_async');
  late final subscribe = _found.lookupFunction<Int32 Function(Address, Address, Address, Pointer<Uint64>),
      int Function(Address, Address, Address, Pointer<Uint64>)>('gcs_cap_subscribe');
  late final cancel = _found.lookupFunction<Int32 Function(Uint64), int Function(int)>('gcs_cap_cancel');
  late final reply = _found
      .lookupFunction<Int32 Function(Uint64, Int32, Pointer<Uint8>, Size), int Function(int, int, Pointer<Uint8>, int)>(
    'gcs_cap_reply',
  );
  late final freeBytes = _found.lookupFunction<Void Function(Pointer<Bytes>), void Function(Pointer<Bytes>)>(
    'gcs_cap_bytes_free',
  );
  late final shutdown = _found.lookupFunction<Void Function(Address), void Function(Address)>('gcs_cap_shutdown');
}
