"""What a mail folder is for, going by the names that providers and mail clients give it."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache, lru_cache

from anyascii import anyascii

from popfilter.models import UNCLASSIFIED


class FolderRole(StrEnum):
    INBOX = "inbox"
    JUNK = "junk"
    TRASH = "trash"
    SENT = "sent"
    DRAFTS = "drafts"  # with templates and the outbox
    ARCHIVE = "archive"
    ALL = "all mail"
    VIEW = "view"  # shows mail that is filed elsewhere, as Starred does
    NOT_MAIL = "not mail"


# Case, accents, spaces and punctuation do not count. A name that means junk in one place and trash
# in another, like Lixo, is trash here, since trash is never learned from.
_NAMES = {
    FolderRole.INBOX: """
        Inbox, Posteingang, Boîte de réception, Courrier entrant, Bandeja de entrada, Recibidos,
        Posta in arrivo, In arrivo, Caixa de entrada, Postvak IN, Inkorg, Inkorgen, Innboks,
        Indbakke, Saapuneet, Odebrane, Skrzynka odbiorcza, Doručená pošta, Doručené,
        Beérkezett üzenetek, Beérkező levelek, Mesaje primite, Gelen kutusu, Εισερχόμενα,
        Входящие, Вхідні, דואר נכנס, البريد الوارد, علبة الوارد, 受信トレイ, 受信箱, 收件箱,
        收件匣, 받은편지함, Kotak masuk, Hộp thư đến, กล่องจดหมาย, इनबॉक्स""",
    FolderRole.JUNK: """
        Junk, Junk Email, Junk Mail, Spam, Spams, Spam Mail, Spam Email, Spambox, Bulk,
        Bulk Mail, Quarantine, Phishing, Spamverdacht, Unerwünscht, Unerwünschte Werbung,
        Courrier indésirable, Indésirables, Indésirable, Pourriel, Pourriels, Correo no deseado,
        No deseado, No deseados, Correo electrónico no deseado, Correo basura, Correu brossa,
        Posta indesiderata, Indesiderata, Lixo eletrônico, Lixo electrónico, E-mail de lixo,
        Indesejado, Correio eletrónico não solicitado, Correio electrónico não solicitado,
        Ongewenste e-mail, Ongewenst, Ongewenste berichten, Ongewenste post, Skräppost, Skräp,
        Søppelpost, Nettsøppel, Uønsket, Uønsket post, Uønsket mail, Uønsket e-post, Roskaposti,
        Roskapostit, Wiadomości-śmieci, Niechciane, Nevyžádaná pošta, Nevyžádaná,
        Nevyžiadaná pošta, Levélszemét, E-mail nedorit, Mesaje nedorite, Önemsiz,
        Önemsiz e-posta, Gereksiz, Gereksiz e-posta, İstenmeyen, Ανεπιθύμητα,
        Ανεπιθύμητη αλληλογραφία, Спам, Нежелательная почта, Небажана пошта, דואר זבל, ספאם,
        البريد العشوائي, بريد غير هام, البريد الإلكتروني غير الهام, الرسائل غير المرغوب فيها,
        迷惑メール, 迷惑メールフォルダ, 垃圾邮件, 垃圾郵件, 垃圾信件, 스팸, 스팸함, 스팸편지함,
        스팸메일함, 정크, 정크 메일, Email sampah, Thư rác, จดหมายขยะ, สแปม, स्पैम""",
    FolderRole.TRASH: """
        Trash, Bin, Recycle Bin, Wastebasket, Deleted, Deleted Items, Deleted Messages,
        Deleted Mail, Recoverable Items, Papierkorb, Gelöscht, Gelöschte Elemente,
        Gelöschte Objekte, Gelöschte Nachrichten, Corbeille, Éléments supprimés,
        Messages supprimés, Papelera, Elementos eliminados, Eliminados, Paperera, Cestino,
        Posta eliminata, Lixeira, Lixo, Caixote do lixo, Itens excluídos, Itens eliminados,
        Prullenbak, Prullenmand, Verwijderde items, Papperskorg, Papperskorgen, Borttaget,
        Borttagna objekt, Papirkurv, Slettede elementer, Slettet post, Roskakori, Poistetut,
        Kosz, Elementy usunięte, Koš, Odstraněná pošta, Kuka, Törölt elemek, Coș de gunoi,
        Elemente șterse, Çöp, Çöp kutusu, Silinmiş öğeler, Κάδος απορριμμάτων, Απορρίμματα,
        Διαγραμμένα, Корзина, Удалённые, Удаленные, Кошик, Видалені, אשפה, פריטים שנמחקו,
        المهملات, سلة المهملات, العناصر المحذوفة, ゴミ箱, ごみ箱, 削除済みアイテム, 已删除,
        已删除邮件, 废件箱, 垃圾箱, 垃圾桶, 刪除的郵件, 휴지통, 지운 편지함, Sampah, Thùng rác,
        ถังขยะ, ट्रैश""",
    FolderRole.SENT: """
        Sent, Sent Items, Sent Mail, Sent Messages, Gesendet, Gesendete Elemente,
        Gesendete Objekte, Gesendete Nachrichten, Envoyés, Éléments envoyés, Messages envoyés,
        Enviados, Enviadas, Enviado, Elementos enviados, Correo enviado, Enviats, Posta inviata,
        Inviata, Inviati, Itens enviados, E-mails enviados, Correio enviado, Verzonden,
        Verzonden items, Verzonden berichten, Skickat, Skickade, Skickade objekt, Sendt, Sendte,
        Sendt post, Sendte elementer, Sendte e-mails, Lähetetyt, Wysłane, Elementy wysłane,
        Odeslaná pošta, Odeslané, Odoslaná pošta, Elküldött, Elküldött elemek, Elküldött levelek,
        Trimise, Mesaje trimise, Elemente trimise, Gönderilmiş öğeler, Gönderilmiş postalar,
        Gönderilenler, Gönderildi, Απεσταλμένα, Отправленные, Надіслані, נשלח, דואר יוצא,
        פריטים שנשלחו, البريد المرسل, العناصر المرسلة, 送信済み, 送信済みメール,
        送信済みアイテム, 送信済みトレイ, 已发送, 已发送邮件, 已发邮件, 寄件備份, 보낸편지함,
        Terkirim, Email terkirim, Thư đã gửi, Đã gửi, ส่งแล้ว, भेजे गए""",
    FolderRole.DRAFTS: """
        Drafts, Draft, Templates, Outbox, Unsent Messages, Scheduled, Entwürfe, Entwurf,
        Vorlagen, Postausgang, Brouillons, Modèles, Boîte d'envoi, Borradores, Borrador,
        Plantillas, Bandeja de salida, Esborranys, Bozze, Modelli, Posta in uscita, Rascunhos,
        Modelos, Caixa de saída, Concepten, Sjablonen, Postvak UIT, Utkast, Utkorg, Kladd,
        Kladder, Luonnokset, Wersje robocze, Kopie robocze, Szkice, Koncepty, Piszkozatok,
        Ciorne, Mesaje nefinalizate, Taslaklar, Πρόχειρα, Черновики, Исходящие, Шаблоны,
        Чернетки, טיוטות, المسودات, مسودات, 下書き, 送信トレイ, 草稿, 草稿箱, 发件箱, 임시보관함,
        Draf, Thư nháp, ร่างจดหมาย, ड्राफ़्ट""",
    FolderRole.ARCHIVE: """
        Archive, Archives, Archived, Archiv, Archiviert, Archivés, Archivé, Archivo, Archivados,
        Archivado, Archivio, Archiviati, Arquivo, Arquivo morto, Arquivados, Arquivadas, Archief,
        Gearchiveerd, Arkiv, Arkiverade, Arkisto, Archiwum, Zarchiwizowane, Archívum, Arhivă,
        Arşiv, Αρχειοθέτηση, Архив, В архиве, Архів, ארכיון, الأرشيف, アーカイブ, アーカイブ済み,
        归档, 已归档, 存档, 封存, 보관함""",
    FolderRole.ALL: """
        All Mail, All mail Including Spam and Trash, Alle Nachrichten, Alle E-Mails,
        Tous les messages, Todos, Todo el correo, Tutti i messaggi, Todos os e-mails,
        Todo o correio, Alle e-mail, Alle berichten, Alla mail, Kaikki viestit, Wszystkie,
        Všechny zprávy, Tüm postalar, Όλα τα μηνύματα, Вся почта, Уся пошта, כל הדואר, كل البريد,
        すべてのメール, 所有邮件, 所有郵件, 전체보관함""",
    FolderRole.VIEW: """
        Starred, Flagged, Important, Unread, Opened, Snoozed, Markiert, Wichtig, Ungelesen,
        Geöffnet, Suivis, Messages suivis, Importants, Non lus, Non lu, Ouvert, Ouverts,
        Destacados, Destacado, Importante, Importantes, No leídos, No leído, Abiertos, Abierto,
        Speciali, Importanti, Da leggere, Aperti, Aperto, Com estrela, Não lidas, Não lida,
        Abertas, Aberta, Met ster, Belangrijk, Ongelezen, Geopend, Stjärnmärkt, Viktigt,
        Oznaczone gwiazdką, Ważne, Nieprzeczytane, Otwarte, Помеченные, Важное, Важные,
        Непрочитанные, Открытые, スター付き, 重要, 未読, 開封済み, 已加星标, 未读, 별표편지함,
        중요""",
    FolderRole.NOT_MAIL: """
        Notes, Calendar, Contacts, Tasks, Journal, Chat, Chats, Sync Issues,
        Conversation History, RSS Feeds, Notizen, Kalender, Kontakte, Aufgaben, Calendrier,
        Tâches, Notas, Calendario, Contactos, Tareas""",
}
# What people and programs add to such a name: "Spam 2024", "Old Junk", "sent-mail-jan-2003".
_ADDITIONS = re.compile(
    r"\d+|\b(?:old|folder|confirmed|suspected|probable|possible|caught|missed|learn|train"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b"
)
_GMAIL_CATEGORY = re.compile(r"(?:category|kategorie|categorie|categoria|kategoriya)[ :_]")
_ROOTS = ("[gmail]", "[google mail]", "inbox")
_LONGEST_BUCKET_NAME = 64


def _key(name: str) -> str:
    plain = anyascii(name).lower().replace("_", " ")
    return re.sub(r"[^a-z]", "", _ADDITIONS.sub("", plain))


@cache
def _roles() -> dict[str, FolderRole]:
    return {_key(name): role for role, names in _NAMES.items() for name in names.split(",")}


@lru_cache(maxsize=1024)
def role_of_name(name: str) -> FolderRole | None:
    """`name` is one level of a folder's path, or a Gmail label. An ordinary folder has no role."""
    if _GMAIL_CATEGORY.match(anyascii(name).lower()):
        return FolderRole.VIEW
    return _roles().get(_key(name))


def role_of_path(levels: Sequence[str]) -> FolderRole | None:
    """Whatever is below Trash, Sent, Drafts or Junk is so too. "Archive/Taxes" is ordinary."""
    roles = [role_of_name(level) for level in levels]
    for inherited in (FolderRole.TRASH, FolderRole.JUNK, FolderRole.SENT, FolderRole.DRAFTS):
        if inherited in roles:
            return inherited
    below_root = _below_root(levels)
    if len(below_root) > 1 and roles[-1] in (FolderRole.VIEW, FolderRole.NOT_MAIL):
        return None  # "Work/Important" is the user's own
    if FolderRole.ARCHIVE in roles and not _key(levels[-1]):
        return FolderRole.ARCHIVE  # "Archives/2024"
    return roles[-1] if roles else None


def _below_root(levels: Sequence[str]) -> Sequence[str]:
    return levels[1:] if len(levels) > 1 and levels[0].lower() in _ROOTS else levels


def bucket_name(levels: Sequence[str]) -> str:
    """A valid name for a bucket of good mail: "INBOX/Büro/Reisen" gives "buro.reisen"."""
    plain = ".".join(anyascii(level).strip() for level in _below_root(levels)).lower()
    name = " ".join(re.sub(r"[^a-z0-9._+&-]", " ", plain.replace("'", "")).split()).lstrip(" .+&")
    # Thunderbird takes any verdict that begins with "spam" as junk.
    if not name or name == UNCLASSIFIED or name.startswith("spam"):
        name = f"folder {name}"
    return name[:_LONGEST_BUCKET_NAME].strip()
