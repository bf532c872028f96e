from prefloop.schemas.accounts import (
    AuditEntry,
    Invitation,
    Me,
    NewUser,
    TokenView,
    UserChange,
    UserView,
)
from prefloop.schemas.common import Page
from prefloop.service.accounts import audit, tokens, users
from prefloop.web.context import BaseUrl, Db, Number, Paged, Who
from prefloop.web.guard import STAFF, api_router

everyone = api_router("Access", *STAFF, "labeller", "metrics")
staff = api_router("Access", *STAFF)
admins = api_router("Access", "admin")


@everyone.get("/me")
def get_me(caller: Who) -> Me:
    return Me.model_validate(caller)


@staff.get("/tokens")
def list_tokens(database: Db, caller: Who, window: Paged) -> Page[TokenView]:
    """An admin manages every token; a researcher their own and their labellers'."""
    return tokens.listing(database, caller, window)


@staff.delete("/tokens/{token_id}", status_code=204)
def revoke_token(database: Db, caller: Who, token_id: Number) -> None:
    tokens.revoke(database, caller, token_id)


@admins.post("/users", status_code=201)
def invite_user(database: Db, caller: Who, new: NewUser, base: BaseUrl) -> Invitation:
    """A known name gets one more token, and these projects besides its own."""
    return users.invite(database, caller, new).invitation(base)


@admins.get("/users")
def list_users(database: Db, window: Paged) -> Page[UserView]:
    return users.listing(database, window)


@admins.patch("/users/{user_id}", status_code=204)
def change_user(database: Db, caller: Who, user_id: Number, wanted: UserChange) -> None:
    users.set_projects(database, caller, user_id, wanted.projects)


@admins.delete("/users/{user_id}", status_code=204)
def remove_user(database: Db, caller: Who, user_id: Number) -> None:
    users.remove(database, caller, user_id)


@admins.get("/audit")
def list_audit(database: Db, window: Paged) -> Page[AuditEntry]:
    """Who exported, deleted or changed access, newest first."""
    return audit.entries(database, window)
