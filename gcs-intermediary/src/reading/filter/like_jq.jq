# A model writes jq. These are what jaq lacks of that, or has with another meaning.

def from_entries:
  def key: first((.key, .k, .name, .Name, .Key, .K) | values) // null | tostring;
  def value: if has("value") then .value elif has("v") then .v else .Value end;
  reduce .[] as $entry ({}; .[$entry | key] = ($entry | value));
def with_entries(f): to_entries | map(f) | from_entries;

def join($separator):
  def word: if . == null then "" elif isarray or isobject then error("cannot join \(type)s") else tostring end;
  reduce (.[] | word) as $word (null; if . == null then $word else . + $separator + $word end) // "";

def tonumber:
  if isnumber then .
  elif isstring and test("\\A\\s*-?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]+)?\\s*\\z") then sub("^\\s*(?<sign>-?)0+(?=[0-9])"; .sign) | fromjson
  else error("cannot parse \(tojson) as a number") end;

def scan(re; flags): match(re; "g" + flags) | if .captures == [] then .string else [.captures[].string] end;
def scan(re): scan(re; "");

def cells(text):
  map(if isstring then text elif . == null then "" elif isarray or isobject then error("a cell cannot be an \(type)") else tojson end);
def @csv: cells("\"" + (split("\"") | join("\"\"")) + "\"") | join(",");
def @tsv: cells(gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\n"; "\\n") | gsub("\r"; "\\r")) | join("\t");

def IN(values): . as $own | any(values; . == $own);
def IN(source; values): any(source; IN(values));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
