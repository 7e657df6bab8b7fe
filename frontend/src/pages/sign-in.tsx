import { useState } from "preact/hooks";
import { send } from "../api";
import { Form } from "../Form";
import { PasswordField } from "../fields";
import { mount } from "../mount";
import { visitor } from "../visitor";

/** Back to the page that asked for a key. */
function goOn(): void {
  if (location.pathname !== "/sign-in") location.reload();
  else
    location.assign(
      document.referrer.startsWith(`${location.origin}/`) && document.referrer !== location.href
        ? document.referrer
        : "/",
    );
}

function SignIn() {
  const [key, setKey] = useState("");
  if (!visitor.is_shared)
    return (
      <>
        <h1>This server needs no key</h1>
        <p class="lead">
          <a href="/">Go to the library</a>.
        </p>
      </>
    );
  if (visitor.name)
    return (
      <Form button="Sign out" onSubmit={() => send("DELETE", "/session").then(() => location.assign("/"))}>
        <h1>Signed in as {visitor.name}</h1>
        <p class="lead">What you make is private until you share it.</p>
      </Form>
    );
  return (
    <Form button="Sign in" onSubmit={() => send("POST", "/session", { key }).then(goOn)}>
      <h1>Sign in</h1>
      <p class="lead">
        Anyone can read what is public here. To run a job, write a case study or see your own work, paste the
        key that this server's operator gave you.
      </p>
      <PasswordField label="Key" value={key} onChange={setKey} />
    </Form>
  );
}

mount(() => <SignIn />);
