import { mount } from "../mount";
import { type SubmitData, SubmitForm } from "../submit/SubmitForm";

mount<SubmitData>((data) => <SubmitForm {...data} />);
