"""The words by which `actions` knows a change. Each is written as `fold` gives it."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def fold(text: str) -> str:
    """Lower case, with no accents: URLs and labels spell one word in several ways."""
    if text.isascii():
        return text.lower()
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", plain).replace("ł", "l").replace("ı", "i")


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(fold(_CAMEL_HUMP.sub(" ", text[:200]))))


def _words(text: str) -> frozenset[str]:
    """A phrase is written as one word, so that `add-to-cart`, `addToCart` and "Add to cart" all meet it."""
    return frozenset(fold(text).split())


LOGOUT = _words("""
    logout logoff signout signoff userlogout userlogoff
    abmelden ausloggen déconnexion déconnecter sedéconnecter medéconnecter cerrarsesión desconectar uitloggen afmelden
    terminarsessão disconnetti wyloguj wylogujsię loggaut odhlásit çıkışyap
    退出登录 登出 注销 ログアウト サインアウト 로그아웃
""")
# These say "leave", which means logging out only to someone who is logged in.
LEAVE = _words("salir sair esci выйти выход вийти çıkış 退出")

# These name a change wherever they are applied to something.
CHANGES = _words("""
    delete del remove destroy erase trash untrash purge wipe discard undelete movetotrash
    revert rollback undo approve unapprove disapprove reject markpatrolled
    vote upvote downvote unvote voteup votedown unlike dislike unfollow unwatch unstar unfavorite unfavourite
    unsubscribe optout activate deactivate enable disable toggle ban unban unblock revoke unpublish uninstall
    addtocart addtobasket addtobag addtowishlist addtocompare addtofavorites addtofavourites buynow
    cartadd basketadd wishlistadd removefromcart removeitem emptycart clearcart
    markread markasread markunread markasunread markallread markallasread markasspam
    löschen loeschen entfernen abstimmen abbestellen wiederherstellen zurücksetzen deaktivieren aktivieren
    indenwarenkorb
    supprimer effacer retirer voter désabonner sedésabonner désinscrire désinscription désactiver ajouteraupanier
    eliminar borrar quitar votar darsedebaja desactivar añadiralcarrito agregaralcarrito
    excluir apagar remover deletar descadastrar adicionaraocarrinho
    elimina eliminare cancella rimuovi vota disiscriviti aggiungialcarrello
    verwijder verwijderen wissen uitschrijven inwinkelwagen
    usuń usunąć głosuj dodajdokoszyka dokoszyka smazat odstranit odebrat
    radera tabort slett slet poista törlés sil kaldır hapus xóa
    удалить удалити видалити голосовать отписаться откатить вкорзину добавитьвкорзину
    删除 刪除 移除 投票 退订 取消订阅 加入购物车 削除 削除する カートに入れる カートに追加 配信停止
    삭제 삭제하기 투표 구독취소 장바구니담기 حذف מחק διαγραφή हटाएं ลบ
""")

# These are nouns or names of pages as often, so they count only where a verb is expected, or under a login.
MAY_CHANGE = _words("""
    add save update set reset clear cancel restore confirm accept decline dismiss submit send resend apply
    like follow subscribe watch star favorite favourite bookmark rate flag spam unspam mark
    publish lock unlock block hide unhide pin unpin close reopen resolve assign move rename merge duplicate clone copy
    buy join leave restart reboot shutdown stop kill retry flush rebuild regenerate sync run execute
    install upgrade import protect unprotect impersonate
    speichern hinzufügen stornieren ajouter enregistrer annuler valider guardar añadir agregar cancelar salvar
    adicionar salva aggiungi annulla opslaan toevoegen zapisz dodaj сохранить добавить отменить 保存 追加 添加 저장
""")

# Opening one of these forms can lock a page or make a draft, for someone who may use it.
FORMS = _words("""
    edit editor new create compose customize customise modify change upload reply convert
    bearbeiten ändern neu erstellen modifier éditer nouveau créer editar modificar nuevo crear novo criar
    modifica nuovo crea bewerken wijzigen nieuw edytuj nowy править редактировать изменить создать
    编辑 編輯 新建 編集 新規作成 편집 수정
""")

ANY_CHANGE = CHANGES | MAY_CHANGE
ANY_VERB = ANY_CHANGE | FORMS

# English has few words of these kinds, so they show that the word before them is a verb, whichever it is.
AFTER_A_VERB = _words("as this these it all me my us now up down off out back again")
AFTER_A_VERB_OR_NOUN = _words("to from the a an for on in with")
# A label that starts with one of these leads somewhere, or asks a question.
LEADS = _words("go back see return continue jump skip learn about contact how what why who when where")

# A page that offers one of these of itself, and a form too, has a toolbar.
HISTORIES = _words("history revisions versions")

# Query parameters whose value says what to do.
VERB_SLOTS = _words("action act do cmd command op operation task func function aktion accion acao azione actie akcja")
# These often hold a verb too, and as often a layout or the name of a page.
LOOSE_SLOTS = _words("mode route method event a fn r")

# What such a parameter says when it only reads.
READS = _words("""
    view show display read get open list index browse search find print printable download export raw render
    preview info details detail history revisions recent diff compare log backlink backlinks feed rss atom help
    topic thread forum board article page post item category profile home main default login
    anzeigen ansehen voir afficher ver mostrar
""")

# Parameters that choose how a page is shown, or say where the visitor came from. They name nothing to act on.
PRESENTATION = _words("""
    lang language locale hl l view tab tabs v version ver highlight hilite theme format print amp ref source from
    page sort order c o isexternal enable disable toggle
""")
# Parameters whose value is a page's name or someone's search, and so may be any word.
NAMING = _words("""
    id title page pagename pageid p name slug path file topic article cat category tag term word keyword keywords
    q s query search text target returnto ns idx namespace highlight
""")

# What follows one of these in a path is the title of a page, even if it is "delete".
READING_SECTIONS = _words("""
    doc docs documentation manual man reference ref guide guides handbook help faq kb howto tutorial tutorials learn
    command commands cli sql function functions method methods library api apidocs spec glossary
    wiki tag tags category categories search
""")
# And what follows one of these is a file in a repository.
REPOSITORY_SECTIONS = _words("tree blob plain raw blame src source sources log diff commits")

# "Delete this comment" is a button; "Delete your account" may be the title of a help page.
OBJECTS = _words("this it all item entry post comment row record file permanently now")
