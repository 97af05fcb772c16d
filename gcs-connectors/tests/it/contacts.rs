use gcs_connectors::*;
use serde_json::json;

use crate::fixtures::*;

const SEARCH: &str = "contact.search";
const CARDS: &str = "BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCl=
ler;J=C3=BCrgen
TEL;CELL:+49 30 555-0100
END:VCARD
BEGIN:VCARD
VERSION:4.0
FN:Zoé Roy
ADR;TYPE=home:;;1 Rue
  Haute;Liège;;4000;
TEL;VALUE=uri:tel:+32-4-555
NOTE:a\\nb
END:VCARD
";

#[tokio::test]
async fn cards_read_the_same_however_they_were_saved() {
    for saved in as_people_save(CARDS) {
        let folder = folder_of(&[]);
        std::fs::write(folder.path().join("All.VCF"), saved).unwrap();
        let lab =
            Lab::with(ContactsConnector::new("people", LocalSettings::new(folder.path())).unwrap())
                .await;
        assert_eq!(
            lab.each(SEARCH, json!({ "limit": 1 }), "name").await,
            json!(["Jürgen Müller", "Zoé Roy"])
        );
        let phones = lab.each(SEARCH, json!({ "query": "muller 5550100" }), "phones").await;
        assert_eq!(phones, json!([[{ "value": "+49 30 555-0100", "label": "cell" }]]));
        let read = lab
            .json(
                "contact.read",
                json!({ "id": lab.each(SEARCH, json!({ "query": "liege" }), "id").await[0] }),
            )
            .await;
        assert_eq!(
            [&read["addresses"][0]["value"], &read["phones"][0]["value"], &read["note"]],
            ["1 Rue Haute, Liège, 4000", "+32-4-555", "a\nb"]
        );
    }
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn real_cards_give_every_name_phone_and_address() {
    for file in std::fs::read_dir(gcs_testing::corpus("vcf")).unwrap().map(|it| it.unwrap().path())
    {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        let lines = |name: &str| {
            text.lines()
                .filter(|it| it.split([':', ';']).next().unwrap().rsplit('.').next() == Some(name))
                .count()
        };
        let lab =
            Lab::with(ContactsConnector::new("people", LocalSettings::new(&file)).unwrap()).await;
        for (member, property) in
            [("name", "N"), ("phones", "TEL"), ("addresses", "ADR"), ("emails", "EMAIL")]
        {
            let found = lab.each(SEARCH, json!({}), member).await;
            let count = found
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_array().map_or(usize::from(it.is_string()), Vec::len));
            assert_eq!(count.sum::<usize>(), lines(property), "{file:?}: {found}");
        }
    }
}

#[tokio::test]
async fn a_cut_card_a_stated_charset_and_punctuation_lose_nobody() {
    let folder = folder_of(&[]);
    let cards = b"BEGIN:VCARD\nVERSION:3.0\nFN:Cut\nBEGIN:VCARD\nVERSION:2.1\nFN;CHARSET=windows-1250:Ji\xf8\xed\nTEL:5551234567\nEND:VCARD\n";
    std::fs::write(folder.path().join("a.vcf"), cards).unwrap();
    let lab =
        Lab::with(ContactsConnector::new("people", LocalSettings::new(folder.path())).unwrap())
            .await;
    assert_eq!(lab.each(SEARCH, json!({}), "name").await, json!(["Cut", "Jiří"]));
    assert_eq!(
        lab.each(SEARCH, json!({ "query": "(555) 123-4567" }), "name").await,
        json!(["Jiří"])
    );
}

#[tokio::test]
async fn a_number_is_found_in_its_national_and_its_international_form() {
    let card = |name: &str, phone: &str| {
        format!("BEGIN:VCARD\nVERSION:3.0\nFN:{name}\nTEL:{phone}\nEND:VCARD\n")
    };
    let cards = [
        card("London", "020 7946 0018"),
        card("Paris", "+33 1 99 00 12 34"),
        card("Rome", "+39 06 5555 0018"),
    ];
    let folder = folder_of(&[("a.vcf", &cards.concat())]);
    let lab =
        Lab::with(ContactsConnector::new("people", LocalSettings::new(folder.path())).unwrap())
            .await;

    for (query, names) in [
        ("+44 20 7946 0018", json!(["London"])),
        ("0044 (0)20 7946 0018", json!(["London"])),
        ("01.99.00.12.34", json!(["Paris"])),
        ("06 5555 0018", json!(["Rome"])),
        ("+32 1 99 00 12 34", json!([])),
    ] {
        assert_eq!(lab.each(SEARCH, json!({ "query": query }), "name").await, names, "{query}");
    }
}

#[tokio::test]
async fn an_east_asian_name_begins_with_the_familys() {
    let folder = folder_of(&[("a.vcf", "BEGIN:VCARD\nVERSION:3.0\nN:山田;太郎;;;\nEND:VCARD\n")]);
    let lab =
        Lab::with(ContactsConnector::new("people", LocalSettings::new(folder.path())).unwrap())
            .await;
    assert_eq!(lab.each(SEARCH, json!({ "query": "山田太郎" }), "name").await, json!(["山田太郎"]));
}
